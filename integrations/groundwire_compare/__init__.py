"""The same questions for several models over the same evidence, and the report on that."""

from groundwire.plugin import requires

with requires("compare"):
    from groundwire_compare.answers import CallSummary, ModelAnswer
    from groundwire_compare.comparison import Comparison
    from groundwire_compare.questions import read_questions
    from groundwire_compare.report import ComparisonReport, ModelSummary, QuestionAnswers

__all__ = [
    "CallSummary",
    "Comparison",
    "ComparisonReport",
    "ModelAnswer",
    "ModelSummary",
    "QuestionAnswers",
    "read_questions",
]
