from ._base.wording import counted as counted, dollars as dollars, duration as duration
