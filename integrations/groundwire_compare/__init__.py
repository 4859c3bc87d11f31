"""The same questions for several models and providers over the same evidence, and the report on that."""

from groundwire.plugin import requires

with requires("compare"):
    from groundwire_compare.answers import CallSummary, ModelAnswer
    from groundwire_compare.comparison import Comparison
    from groundwire_compare.providers import ProviderSummary
    from groundwire_compare.questions import Question, read_questions
    from groundwire_compare.report import ComparisonReport, ModelSummary, QuestionAnswers
    from groundwire_compare.scoring import Score
    from groundwire_compare.trials import SearchTrial

__all__ = [
    "CallSummary",
    "Comparison",
    "ComparisonReport",
    "ModelAnswer",
    "ModelSummary",
    "ProviderSummary",
    "Question",
    "QuestionAnswers",
    "Score",
    "SearchTrial",
    "read_questions",
]
