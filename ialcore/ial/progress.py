"""What `verbose` prints while a model learns."""

from time import monotonic

from ialcore._utils.messages import printable
from ialcore.data.targets import Target
from ialcore.model.records import Score
from ialcore.model.scores import shown_error

SECONDS_BETWEEN_LINES = 1.0  # about a top's epochs


class Progress:
    """A line for each stage and for the top, and now and then one on how far a long top is."""

    def __init__(self) -> None:
        self.last = monotonic()

    def say(self, line: str) -> None:
        self.last = monotonic()
        print(
            f"{printable(line)}\n", end="", flush=True
        )  # in one piece, since members train on threads

    def learned(self, name: str, score: Score, target: Target) -> None:
        measure, figure = shown_error(target)
        shown = f"{measure} {figure(score.loss, score.error):.4g}"
        self.say(f"{name}: validation loss {score.loss:.4f}, {shown}")

    def training(self, members: int, member: int, most: int, epoch: int, loss: float) -> None:
        if monotonic() - self.last >= SECONDS_BETWEEN_LINES:
            place = f"member {member + 1} of {members}, epoch {epoch} of at most {most}"
            self.say(f"top, {place}: validation loss {loss:.4f}")
