"""Pictures of models and of their errors."""

from ialcore._utils.messages import optional

optional("matplotlib")
