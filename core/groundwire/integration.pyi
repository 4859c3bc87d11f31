from ._base.secrets import (
    RESTORABLE as RESTORABLE,
    Secrets as Secrets,
    StreamMask as StreamMask,
    shifted as shifted,
)
from ._base.wording import counted as counted, dollars as dollars, duration as duration
from ._models.rationing import (
    MAX_WEB_CALLS as MAX_WEB_CALLS,
    Refusals as Refusals,
    failed as failed,
    refusal_at as refusal_at,
)
from ._models.response import ModelResponse as ModelResponse, refuses_streams as refuses_streams
from ._models.storage import dump_messages as dump_messages, load_messages as load_messages
from ._models.tool_loop import ToolLoop as ToolLoop, results_of as results_of
from ._runtime.plugins import Adapters as Adapters
from ._text.passages import best_sentence as best_sentence
from ._text.words import fold as fold, unspaced_runs as unspaced_runs
from ._tools.several import MOST_AT_ONCE as MOST_AT_ONCE
from ._tools.toolbox import fetch_arguments as fetch_arguments, search_arguments as search_arguments
from ._types.options import checked as checked
from ._types.reading_back import evidence_in_text as evidence_in_text
from ._types.records import evidence_of as evidence_of, hosted_evidence as hosted_evidence
from ._types.render import render_results as render_results
from ._web.loading import PageLoader as PageLoader, metadata_of as metadata_of
from ._web.web import given_or_new as given_or_new
