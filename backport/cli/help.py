"""A command's help, in a form that does not depend on the version of typer."""

from typing import Any

from typer.core import TyperCommand


class PlainHelpCommand(TyperCommand):
    """Shows each argument exactly as its `metavar` spells it. Typer would add brackets and a Python type."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *[argument.metavar for argument in self._parameters(ctx, "argument")]]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments = [
            (argument.metavar, argument.help or "") for argument in self._parameters(ctx, "argument")
        ]
        options = [option.get_help_record(ctx) for option in self._parameters(ctx, "option")]
        for heading, rows in (("Arguments", arguments), ("Options", options)):
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows)

    def _parameters(self, ctx: Any, kind: str) -> list[Any]:
        return [parameter for parameter in self.get_params(ctx) if parameter.param_type_name == kind]
