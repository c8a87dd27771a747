"""Sample sizes in tables and in words."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from jaxstrijov._base.reports import Report, Table
from jaxstrijov._base.text import counted, listed

if TYPE_CHECKING:
    import pandas as pd

    from jaxstrijov.samplesize._answer import Answer, Curve
    from jaxstrijov.samplesize._plan import Plan

# At this slope, a model's log odds are twice as extreme as they should be.
_POOR_SLOPE = 0.5
_VERDICTS = (
    '"Reached" means that the pilot is already this large. "Extrapolated" means that the size lies '
    "beyond the pilot, and rests on its shrunken model."
)


def curve_frame(curve: "Curve") -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(
        {
            "size": curve.sizes,
            "value": curve.values,
            "value_error": curve.errors,
            "low": curve.low,
            "high": curve.high,
            "failed": curve.failed,
        }
    )


def curve_report(curve: "Curve") -> Report:
    table = Table(f"The {curve.name}", curve.to_frame().dropna(axis=1, how="all"))
    legend = "Failed is the share of studies without a fit."
    if "low" in table.frame:
        legend += " Nine studies in ten lie between low and high."
    return Report("Simulated studies", [table, legend])


def answers_frame(answers: Sequence["Answer"]) -> "pd.DataFrame":
    import pandas as pd

    def numbers(field: str) -> np.ndarray:
        return np.array([getattr(answer, field) for answer in answers], float)

    return pd.DataFrame(
        {
            "method": [answer.method for answer in answers],
            "n": pd.array([answer.n for answer in answers], "Int64"),
            "n_error": numbers("error"),
            "low": numbers("low"),
            "high": numbers("high"),
            "verdict": [str(answer.verdict) for answer in answers],
            "note": [answer.note for answer in answers],
        }
    )


def _groups(plan: "Plan") -> dict[str, Sequence["Answer"]]:
    return {
        "Recommended": [plan.recommended],
        **{f"How many if the AUC is {auc}?": [answer] for auc, answer in plan.assumed.items()},
        **plan.others,
        **{f"How many to find {name}?": [*tests.values()] for name, tests in plan.features.items()},
    }


def curves_frame(plan: "Plan") -> "pd.DataFrame":
    import pandas as pd

    frames = [
        answer.curve.to_frame().assign(question=question, method=answer.method)
        for question, group in _groups(plan).items()
        for answer in group
        if answer.curve is not None
    ]
    frame = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
    return frame.reindex(columns=list(dict.fromkeys(["question", "method", *frame.columns])))


def plan_frame(plan: "Plan") -> "pd.DataFrame":
    groups = _groups(plan)
    frame = answers_frame([answer for group in groups.values() for answer in group])
    frame.insert(0, "question", [question for question, group in groups.items() for _ in group])
    return frame


def _interval(answer: "Answer") -> str:
    if answer.low is None:
        return ""
    if answer.high == math.inf:
        return f"90% interval from {answer.low:,}, with no upper limit"
    return f"90% interval from {answer.low:,} to {answer.high:,}"


def _finding(answer: "Answer") -> str:
    if answer.n is None:
        return f"The sample size cannot be determined. {answer.note}"
    details = "; ".join(filter(None, [_interval(answer), answer.verdict]))
    return f"{answer.n:,} patients ({details}). {answer.note}".strip()


def _spread(answer: "Answer") -> str:
    """How single studies of the answer's size fare."""
    if answer.curve is None or answer.n not in answer.curve.sizes:
        return ""
    curve, sentences = answer.curve, []
    at = np.searchsorted(curve.sizes, answer.n or 0)
    if not np.isnan(curve.low[at]):
        sentences.append(
            f"In nine studies of this size out of ten, the {curve.name.removeprefix('mean ')} lies "
            f"between {curve.low[at]:.2g} and {curve.high[at]:.3g}."
        )
    if curve.name == "mean calibration slope" and curve.low[at] < _POOR_SLOPE:
        sentences.append(
            "So the average hides many badly calibrated models: plan with an assurance, such as "
            "0.8, in its place."
        )
    if curve.failed[at]:
        sentences.append(f"{curve.failed[at]:.1%} of the simulated studies had no fit.")
    return " ".join(sentences)


def _parts(answer: "Answer") -> list[Table]:
    import pandas as pd

    if len(answer.parts) < 2:
        return []
    frame = pd.DataFrame({"goal": answer.parts.keys(), "n": answer.parts.values()})
    return [Table("It is the largest of", frame)]


def answer_report(answer: "Answer") -> Report:
    finding = f"{_finding(answer)} {_spread(answer)}".strip()
    return Report(f"Sample size: {answer.method}", [finding, *_parts(answer)])


def _question(title: str, answers: Sequence["Answer"]) -> Table:
    return Table(title, answers_frame(answers)[["method", "n", "verdict"]])


def _features(plan: "Plan") -> list[Table | str]:
    import pandas as pd

    if not plan.features:
        return []
    rows = [
        {"feature": name, **{test: answer.n for test, answer in tests.items()}}
        for name, tests in plan.features.items()
    ]
    frame = pd.DataFrame(rows).set_index("feature").astype("Int64").reset_index()
    frame.insert(
        4, "verdict", [str(tests["likelihood_ratio"].verdict) for tests in plan.features.values()]
    )
    return [
        Table("How many to show that a feature adds to the others, with 80% power?", frame),
        "A dash is an effect that the pilot cannot tell from noise. The verdict is that of the "
        "likelihood-ratio test. The last column only tests whether the feature moves Youden's "
        "cut-off (the formula of Motrenko, Strijov and Weber).",
    ]


def plan_report(plan: "Plan") -> Report:
    setting, answer = plan.setting, plan.recommended
    title = "Sample size from summary figures"
    if setting.rows is not None:
        title = f"Sample size for a model of {setting.event}, from a pilot of {setting.rows:,}"
    parts: list[Table | str] = [_finding(answer)]
    if answer.n is not None:
        finding = f"Recruit {_finding(answer)}"
        if answer.n <= (setting.rows or 0):
            finding = f"The pilot is already as large as the goal needs: {_finding(answer)}"
        parts = [f"{finding} {_spread(answer)}".strip(), *_parts(answer)]
    if plan.assumed:
        advice = "Enlarge the pilot, or plan for an AUC that other studies support."
        if plan.roc is None:
            advice = f"Drop any feature that is derived from the outcome. {advice}"
        parts.append(advice)
        frame = answers_frame(list(plan.assumed.values()))[["n"]]
        frame.insert(0, "assumed_auc", list(plan.assumed))
        frame["goal_that_binds"] = [size.binding for size in plan.assumed.values()]
        parts.append(Table("Sizes under assumptions that the pilot does not support", frame))
    parts += [_question(question, answers) for question, answers in plan.others.items()]
    parts += _features(plan)
    if plan.features:
        parts.append(_VERDICTS)
    return Report(title, [*parts, f"For the protocol: {protocol(plan)}"])


def protocol(plan: "Plan") -> str:
    setting, answer = plan.setting, plan.recommended
    parameters = counted(setting.parameters, "candidate parameter")
    if setting.features is not None:
        parameters += f" (for {listed(setting.features, most=12)})"
    model = f"a logistic model with {parameters} and a prevalence of {setting.prevalence:.3g}"
    scope = (
        "The calculation assumes independent patients, complete data, effects that are linear in "
        "the log odds, and one unpenalised fit of all candidate parameters."
    )
    if answer.n is None:
        sizes = [
            f"{size.n:,} patients at an AUC of {auc}"
            for auc, size in plan.assumed.items()
            if size.n
        ]
        finding = f"No sample size could be determined for {model}. {answer.note}"
        if not sizes:
            return finding
        method = next(size.method for size in plan.assumed.values() if size.n)
        needs = f"With normal predictors, the study would need {listed(sizes)} ({method})."
        return f"{finding} {needs} {scope}"
    if setting.rows is None:
        source = f"normal predictors and a true AUC of {setting.auc:g}."
    else:
        source = (
            f"the predictors of a pilot of {setting.rows:,} patients, whose model was shrunk for "
            f"overfitting to an AUC of {setting.auc:.2f}. Allowing for the pilot's own "
            f"uncertainty, the size has a {_interval(answer)}. The study is assumed to recruit "
            "from the pilot's population, at its prevalence."
        )
    return (
        f"To develop {model}, the study needs {answer.n:,} patients, about "
        f"{round(answer.n * setting.prevalence):,} of them with the event. That is the least size "
        f"with these properties: {'; '.join(answer.parts)}. Performance on new patients was "
        f"simulated from {source} {scope}"
    )
