"""The command line: parses arguments, picks a front end, and imports it late."""

import gc
import io
import os
import sys
import time
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jchatmind_tui import _NEEDS_WSL, __version__
from jchatmind_tui.cli.language import TranslatedCommand, choose_language, print_click_error, print_error
from jchatmind_tui.cli.options import dry_run_option, folder_option, with_launch
from jchatmind_tui.cli.piped import read_piped_input
from jchatmind_tui.config.extras import require_extra
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.language import speak
from jchatmind_tui.core.text import visible

if TYPE_CHECKING:
    from jchatmind_tui.config.launch import Launch
    from jchatmind_tui.core.messages import Image
    from jchatmind_tui.headless import OutputFormat
    from jchatmind_tui.store.catalogue import ConversationChoice


class _ChatByDefault(click.Group):
    """A command group in which the first word that is not an option is a subcommand, or else the prompt."""

    command_class = TranslatedCommand

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # The version has no words, and is printed sooner without the settings.
        if args != ["--version"]:
            choose_language(args)
        options = [param for param in chat.params if isinstance(param, click.Option)]
        value_options = {name for option in options if not option.is_flag for name in option.opts}
        for index, (before, word) in enumerate(zip(["", *args], args, strict=False)):
            if word == "--":
                break
            if not word.startswith("-") and before not in value_options:
                if word in self.commands:
                    return super().parse_args(ctx, [word, *args[:index], *args[index + 1 :]])
                break
        return super().parse_args(ctx, ["", *args])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, cmd_name) if cmd_name else chat

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SetupError as error:
            print_error(str(error))
            ctx.exit(2)
        except KeyboardInterrupt:
            ctx.exit(130)
        except click.ClickException as error:
            print_click_error(error)
            ctx.exit(error.exit_code)
        except (click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except Exception as error:
            from jchatmind_tui.config.crashes import log_crash

            print_error(log_crash(error))
            ctx.exit(1)


@click.group(cls=_ChatByDefault, context_settings={"help_option_names": ["-h", "--help"]})
def commands() -> None:
    pass


class _Chat(TranslatedCommand):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, command.help or "") for name, command in sorted(commands.commands.items())])


@click.command(cls=_Chat)
@click.argument(
    "prompt",
    nargs=-1,
    metavar="[PROMPT]",
    shell_complete=lambda _ctx, _param, prefix: [name for name in commands.commands if name.startswith(prefix)],
)
@click.option("-p", "--print", "headless", metavar="PROMPT", help="One turn, no screen. Piped input is appended.")
@click.option("--output-format", type=click.Choice(["text", "json", "stream-json"]), help="What -p prints.")
@click.option(
    "--image",
    "image_files",
    type=click.Path(readable=False),
    multiple=True,
    metavar="FILE",
    help="Attach this picture to the prompt; repeatable.",
)
@click.option("-c", "--continue", "latest", is_flag=True, help="Continue this folder's last conversation.")
@click.option("-r", "--resume", is_flag=False, flag_value="", metavar="[ID]", help="Continue that one, or pick.")
@click.option("--session", metavar="NAME", help="Continue or create the conversation of this name.")
@with_launch
@click.version_option(__version__, prog_name="jchatmind-tui", message="%(prog)s %(version)s")
def chat(
    launch: "Launch",
    prompt: tuple[str, ...],
    headless: str | None,
    output_format: "OutputFormat | None",
    image_files: tuple[str, ...],
    latest: bool,
    resume: str | None,
    session: str | None,
) -> None:
    """A coding assistant that shows every step and asks before every write."""
    from jchatmind_tui.store.catalogue import ConversationChoice

    if [latest, resume is not None, session is not None].count(True) > 1:
        raise click.UsageError("Give only one of -c, -r and --session.")
    choice = ConversationChoice(latest, resume, session)
    images = _load_images(image_files)
    if headless is not None:
        if headless.startswith("-") and any(headless.partition("=")[0] in param.opts for param in chat.params):
            raise click.UsageError(f"Put the prompt directly after -p, and {headless} after that.")
        if resume == "":
            raise click.UsageError("With -p, -r needs an id. `jchatmind-tui sessions` lists them.")
        sys.exit(_run_headless(launch, choice, " ".join([headless, *prompt]), images, output_format or "text"))
    if output_format:
        raise click.UsageError("--output-format goes with -p.")
    _prepare_terminal(launch)
    from jchatmind_tui.tui.app import run_app

    sys.exit(run_app(launch, choice, " ".join(prompt), images))


@commands.command()
@folder_option
@click.option("--all", "everywhere", is_flag=True, help="List the conversations of every folder.")
def sessions(root: Path, everywhere: bool) -> None:
    """List this folder's conversations, latest first."""
    from jchatmind_tui.store.catalogue import listings, open_database

    found = listings(open_database(), None if everywhere else root)
    for listing in found:
        columns = [listing.id, f"{datetime.fromtimestamp(listing.updated):%Y-%m-%d %H:%M}"]
        if everywhere:
            columns.append(listing.folder)
        if listing.name:
            columns.append(f"[{listing.name}]")
        click.echo(visible("  ".join([*columns, listing.title])))
    if not found:
        print_error("No conversations here yet.")


@commands.command()
@folder_option
@dry_run_option
def undo(root: Path, dry_run: bool) -> None:
    """Take back the file changes of this folder's last turn."""
    from jchatmind_tui.undo import run

    sys.exit(run(root, "undo", dry_run=dry_run))


@commands.command()
@folder_option
@dry_run_option
def redo(root: Path, dry_run: bool) -> None:
    """Take back the last undo in this folder."""
    from jchatmind_tui.undo import run

    sys.exit(run(root, "redo", dry_run=dry_run))


@commands.command()
@with_launch
def doctor(launch: "Launch") -> None:
    """Check the settings, the connection, streaming, tool calls and the context window."""
    from jchatmind_tui.doctor import run

    sys.exit(run(launch))


@commands.command()
@click.argument("conversation", metavar="ID")
@click.option("--format", "form", type=click.Choice(["markdown", "jsonl"]), default="markdown")
@folder_option
def export(conversation: str, form: str, root: Path) -> None:
    """Print a conversation with its trace."""
    from jchatmind_tui.export import run

    run(root, conversation, form)


@commands.command()
@click.argument("source", metavar="ID|FILE", type=click.Path())
@with_launch
def replay(launch: "Launch", source: str) -> None:
    """Step through a conversation, or an exported JSONL file."""
    _prepare_terminal(launch)
    from jchatmind_tui.tui.replay import run_replay

    run_replay(launch, source)


@commands.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks a free one.")
@with_launch
def serve(launch: "Launch", host: str, port: int) -> None:
    """Answer over HTTP, to whoever holds JCHAT_SERVE_TOKEN."""
    require_extra("serve")
    from jchatmind_tui.server import run

    run(launch, host, port)


@commands.command()
@with_launch
def acp(launch: "Launch") -> None:
    """Work for an editor, by the Agent Client Protocol on stdin and stdout."""
    require_extra("acp")
    from jchatmind_tui.acp import run

    run(launch)


@commands.command()
@click.argument("action", type=click.Choice(["list", "login", "logout"]), default="list")
@click.argument("name", default="", metavar="[NAME]")
@with_launch
def mcp(launch: "Launch", action: str, name: str) -> None:
    """Show the state of each MCP server, or log in to or out of one."""
    import asyncio

    from jchatmind_tui.cli.mcp import run

    if action != "list" and not name:
        raise click.UsageError(f"Put the server's name after {action}.")
    sys.exit(asyncio.run(run(launch, action, name)))


@commands.command("eval")
@click.argument("tasks", type=click.Path(exists=True, resolve_path=True, path_type=Path), required=False)
@click.option("--only", multiple=True, metavar="NAME", help="Only the tasks of this name or tag; * is a wildcard.")
@click.option("--verify", is_flag=True, help="Only check that the tasks are sound. Needs no model.")
@click.option("--history", is_flag=True, help="Only plot the earlier runs.")
@with_launch
def evaluate(launch: "Launch", tasks: Path | None, only: tuple[str, ...], verify: bool, history: bool) -> None:
    """Score the model on the shipped tasks, or on TASKS: a folder, or HumanEvalPack's file."""
    from jchatmind_tui import evals

    if history:
        evals.show_history(tasks)
    else:
        sys.exit(evals.run(launch, tasks, only, verify_only=verify))


@commands.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes this command in a shell."""
    from click.shell_completion import shell_complete

    shell_complete(
        commands,
        ctx_args={},
        prog_name="jchatmind-tui",
        complete_var="_JCHATMIND_TUI_COMPLETE",
        instruction=f"{shell}_source",
    )


def _prepare_terminal(launch: "Launch") -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.UsageError("The app needs a terminal. For pipes and scripts, use -p PROMPT.")
    if not launch.settings().kitty_keyboard:
        # Textual reads this as it is imported.
        os.environ["TEXTUAL_DISABLE_KITTY_KEY"] = "1"
    # Importing makes no garbage to collect. The app turns the collector on again.
    gc.disable()


def _load_images(files: tuple[str, ...]) -> "list[Image]":
    if not files:
        return []
    from jchatmind_tui.tools.images import load_users_image

    return [load_users_image(file) for file in files]


def _run_headless(
    launch: "Launch", choice: "ConversationChoice", prompt: str, images: "list[Image]", output_format: "OutputFormat"
) -> int:
    """Run `-p` and return the exit status. The wait for piped input counts against the turn's time limit."""
    from msgspec.structs import replace

    from jchatmind_tui import headless

    settings = launch.settings()
    speak(settings.language, launch.environment)
    started = time.monotonic()
    try:
        piped = read_piped_input(settings.timeout, settings.encoding)
    except TimeoutError:
        return headless.report_missing_input(output_format)
    if not (prompt.strip() or piped.strip() or images):
        raise click.UsageError("The prompt is empty. Say what to do after -p.")
    if settings.timeout:
        seconds_left = max(settings.timeout - (time.monotonic() - started), 0.001)
        launch = replace(launch, flags=launch.flags | {"timeout": seconds_left})
    return headless.run(launch, choice, headless.Request(prompt, piped, images), output_format)


def main() -> None:
    if sys.platform == "win32":
        click.echo(_NEEDS_WSL, err=True)
        sys.exit(2)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The locale's encoding, such as GBK, may lack a character of the answer.
        sys.stdout.reconfigure(errors="backslashreplace")
    commands(prog_name="jchatmind-tui")
