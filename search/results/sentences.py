"""What a leaderboard says in words, wherever it is shown."""

from typing import Any

from objectives.model.verdict import Verdict
from objectives.wording import counted
from search.results.entries import BlendSummary, RefitOrigin
from search.results.leaderboard import Leaderboard, Row
from search.text import family_words, figure, parameters

MOST_CAUSES = 5


def title(board: Leaderboard) -> str:
    ranked = f"Ranked by {board.metric} on {board.scored_rows:,} rows"
    if not 0 < board.recipes < sum(board.counts.values()):
        counts = (f"{count:,} {status}" for status, count in board.counts.items() if count or status == "finished")
        return f"{ranked}: {', '.join(counts)}"
    ends = {"dropped": "dropped early", "failed": "failed"}
    others = "".join(f", {count:,} {words}" for status, words in ends.items() if (count := board.counts[status]))
    return (
        f"{ranked}: {counted(board.recipes, 'setting')} tried. Counting each tree count or epoch, "
        f"that is {counted(board.counts['finished'], 'candidate')} scored{others}."
    )


def answer(board: Leaderboard) -> list[str]:
    """Say which model to use, and what to expect of it."""
    if not board.candidates:
        return [headline(board)]
    best = board.candidates[0]
    winner = f"{family_words(best.family, board.task)} with {parameters(best.params)}"
    if board.blend and board.recommended == "blend":
        models = [
            f"Recommended model: the blend, a weighted average of {len(board.blend['members'])} models "
            f"({_families_in_blend(board, board.blend)}).",
            f"Best single model (the winner): {winner}",
        ]
    else:
        models = [f"Recommended model: the winner, {winner}"]
    return [*models, headline(board), *_about_the_recommended(board)]


def headline(board: Leaderboard) -> str:
    if board.expected is None:
        return "No candidate has finished."
    score, low, high = (figure(board.expected[key]) for key in ("score", "low", "high"))
    scored = board.blend["score"] if board.blend and board.recommended == "blend" else board.candidates[0].score
    otherwise = ""
    if board.expected_otherwise is not None:
        otherwise = f" On {board.split['other']}, a quick fit suggests about {figure(board.expected_otherwise)}."
    return (
        f"On new rows, expect {board.metric} of about {score} from the {board.recommended} "
        f"(95% interval {low} to {high}); it scored {figure(scored)} in validation.{otherwise}"
    )


def remarks(board: Leaderboard) -> list[str]:
    """Return what stands beside the ranking, in a sentence or two each."""
    return _about_the_recommended(board) + about_the_rest(board)


def _about_the_recommended(board: Leaderboard) -> list[str]:
    lines = [_against_the_old(board, board.refit)] if board.refit else []
    if board.holdout:
        lines.append(
            f"Holdout: {figure(board.holdout['score'])} on {board.holdout['rows']:,} rows{_rates(board.holdout)}."
        )
    if board.candidates and (cut := board.ensembles[board.recommended].cut) is not None:
        lines.append(
            f"Decision threshold (--cut): it predicts '{board.positive}' at a probability of {figure(cut)} or more."
        )
    return lines


def about_the_rest(board: Leaderboard) -> list[str]:
    lines = []
    if board.recommended == "blend" and board.winner_expected:
        lines.append(f"From the winner alone (--model winner), expect about {figure(board.winner_expected['score'])}.")
    if len(tied := [row for row in board.candidates if row.tied]) > 1:
        lines.append(_ties(board, tied))
    if board.blend and len(members := board.blend["members"]) > 1 and board.recommended != "blend":
        families = _families_in_blend(board, board.blend)
        lines.append(
            f"A blend (--model blend) of {len(members)} models ({families}) scored {figure(board.blend['score'])}."
        )
    if board.given_baseline:
        lines.append(_against_the_baseline(board.given_baseline))
    if board.baseline:
        lines.append(f"No-skill baseline: {figure(board.baseline['score'])}.")
    for failure in board.failures[:MOST_CAUSES]:
        first = failure["candidates"][0]
        lines.append(
            f"{failure['count']:,} failed, such as {first['family']} {parameters(first['params'])}: {failure['cause']}"
        )
    if len(board.failures) > MOST_CAUSES:
        lines.append("--format json lists the other causes of failure.")
    return lines + board.notes


def _families_in_blend(board: Leaderboard, blend: BlendSummary) -> str:
    return ", ".join(dict.fromkeys(family_words(member["family"], board.task) for member in blend["members"]))


def _ties(board: Leaderboard, tied: list[Row]) -> str:
    line = f"Statistically tied with the best: {counted(len(tied) - 1, 'other candidate')}."
    cheapest = next(row for row in tied if row.id == board.cheapest_tied)
    if cheapest.rank == 1:
        line += " The best is also the cheapest to train."
    else:
        line += f" The cheapest to train is {_named(cheapest, board.task)}: {cheapest.seconds:.2g} s."
    for row in (row for row in tied if row.id == board.quickest_tied):
        quickest = "that one too" if row is cheapest else _named(row, board.task)
        line += f" The quickest to predict is {quickest}: {row.predict_us:g} microseconds a row."
    return line


def _named(row: Row, task: str) -> str:
    return f"{row.id}, {family_words(row.family, task)} at rank {row.rank}"


def _against_the_baseline(baseline: dict[str, Any]) -> str:
    about = f"Your baseline, {baseline['name']},"
    if baseline["rank"] is None:
        return f"{about} has no score, so the winner cannot be compared with it."
    if baseline["rank"] == 1:
        return f"{about} is the winner: the search found nothing better."
    about += f" scored {figure(baseline['score'])} (rank {baseline['rank']:,})."
    if not (gain := baseline["gain"]):
        return about
    score, low, high = (figure(gain[key]) for key in ("score", "low", "high"))
    verdict = "" if gain["low"] > 0 else " That is no clear gain."
    return f"{about} Allowing for its luck, the winner gains about {score} (95% interval {low} to {high}).{verdict}"


def _against_the_old(board: Leaderboard, old: RefitOrigin) -> str:
    score = board.blend["score"] if board.blend and board.recommended == "blend" else board.candidates[0].score
    line = (
        f"Refit of {old['run']}: {board.metric} in cross-validation was {figure(old['score'])} on {old['rows']:,} "
        f"rows, and is now {figure(score)} on {board.rows:,}."
    )
    if (cut := board.ensembles[board.recommended].cut) is not None:
        line += f" The decision threshold was {figure(old['cut'])}, and is now {figure(cut)}."
    if old["split"] != board.split["kind"]:
        line += f" The folds were {old['split']} and are now {board.split['kind']}, which itself moves the score."
    return line


def _rates(evaluation: Verdict) -> str:
    rates = ", ".join(f"{name} {figure(value)}" for name, value in evaluation["metrics"].items())
    return f" (at the decision threshold: {rates})" if evaluation["cut"] is not None else ""
