"""The operations on usage, which `Vault` offers as its own methods."""

from __future__ import annotations

from typing import TYPE_CHECKING

from compartment.arguments import require_between
from compartment.caller import MAX_NAME_CHARS
from compartment.core.operations import Capability, operation
from compartment.errors import InvalidInput
from compartment.records import DateLike

if TYPE_CHECKING:
    from compartment.usage.records import Usage

MAX_AMOUNT = 10**12


class Accounting(Capability, name="usage"):
    @operation("owner")
    def usage(self, *, since: DateLike | None = None) -> Usage:
        """Report the measured bytes and the outcomes of reuse, for each agent and tool."""
        from compartment.usage.report import report

        return report(self._session, since)

    @operation("read")
    def add_usage(
        self,
        tool: str,
        *,
        control_bytes: int | None = None,
        transport_bytes: int | None = None,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
    ) -> None:
        """Count one call of a tool or a model under this caller's name, with whatever was measured of it."""
        from compartment.core.meter import count
        from compartment.text.cleaning import clean_label

        if not (name := clean_label(tool, "tool's name", MAX_NAME_CHARS)):
            raise InvalidInput("The tool's name is empty.", "Name the tool or the model.")
        amounts = {
            "control_bytes": control_bytes,
            "transport_bytes": transport_bytes,
            "input_tokens": input_tokens,
            "output_tokens": output_tokens,
        }
        for what, amount in amounts.items():
            require_between(what, amount, 0, MAX_AMOUNT)
        count(self._session, name, calls=1, **{k: v for k, v in amounts.items() if v is not None})
