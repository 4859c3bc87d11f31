from ._base.wording import counted as counted, dollars as dollars, duration as duration
from ._tools.arguments import fetch_arguments as fetch_arguments, search_arguments as search_arguments
from ._types.render import render_results as render_results
from ._web.web import given_or_new as given_or_new
