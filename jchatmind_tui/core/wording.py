"""The English for notices and failures, shared by every front end."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from jchatmind_tui.core.events import (
    ChangeKind,
    Changer,
    ContextCompacted,
    FailureKind,
    FilesChanged,
    Loss,
    LossReason,
    Noticed,
    RequestFailed,
    StoredChange,
)
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import (
    BudgetExtension,
    Changes,
    Command,
    Connection,
    ExternalCall,
    MemoryChange,
    Plan,
    PlanItem,
    Question,
    SecretRead,
)
from jchatmind_tui.core.text import abbreviated, listed, one_line

NO_MODEL = """\
No model is configured. Choose one of:
  --local      SmolLM3-3B on this machine, with no key. It downloads 1.9 GB once, and suits small edits.
  a provider   Such as --provider deepseek, with its key in DEEPSEEK_API_KEY.
  a server     Set JCHAT_API_BASE, JCHAT_MODEL and JCHAT_API_KEY, or pass --base-url and -m.
Or run jchatmind-tui by itself, which asks and remembers."""

NOTICES = {
    "stopped_step_limit": (
        "Stopped at the step limit ({steps}) before the task was finished. Files changed: {files}. "
        "Its last calls:\n{calls}\nSay “continue” to go on."
    ),
    "stopped_loop": (
        "Stopped before the task was finished: the model kept repeating itself. Files changed: {files}. "
        "What it found:\n{calls}\nGive it a hint, or try another model."
    ),
    "stopped_cost_limit": (
        "Stopped at this run's budget before the task was finished. Files changed: {files}. Its last calls:\n{calls}"
    ),
    "stopped_time_limit": (
        "Stopped at the time limit before the task was finished. Files changed: {files}. Its last calls:\n{calls}"
    ),
    "stopped_hook": "Stopped by a hook. Files changed: {files}. Its last calls:\n{calls}",
    "stopped_before_start": "Stopped by a hook, before the model was asked.",
    "stopped_passing": "The tests pass with attempt {count}: {command}",
    "stopped_unapproved": "The tests pass with attempt {count}, which is not written: {command}",
    "stopped_still_failing": (
        "None of {count} attempts made the tests pass, so none was written: {command}\n"
        "The trace has each attempt. Say where the bug is, or try a larger model."
    ),
    "still_failing": "No attempt has made the tests pass, so none was written: {command}",
    "attempt_rewrite": "Attempt {number}: asking for the code of {file} without its bug",
    "attempt_one_line": "Attempt {number}: asking for one line of {file}",
    "attempt_afresh": "Attempt {number}: asking for a function of {file} anew, from the test alone",
    "attempt_follow_up": "Attempt {number}: asking to correct an attempt at {file} that failed in a new way",
    "attempt_nothing_new": "That attempt gives no new code, so it is not tried",
    "attempt_refused": "That attempt cannot be applied: {reason}",
    "attempt_changed_test": "An attempt changed a test in {file}, so it does not count.",
    "attempts_ended": "No more attempts are made, since the request failed",
    "no_suspect": "The failure points to no function to fix; going on with the usual steps",
    "hook_failed": "A {event} hook failed ({summary}), and the work goes on: {cause}",
    "hook_says": "The {event} hook says: {text}",
    "hook_refused_prompt": "A hook refused that message, so it was not sent: {reason}",
    "hook_refused_compaction": "A hook refused the compaction: {reason}",
    "hook_sent_back": "A hook sent the model back to work: {reason}",
    "hook_unsatisfied": "A hook still objects after {count} more tries, and the turn ends: {reason}",
    "hook_changed_call": "A hook changed the call to: {call}",
    "not_used": "Ignored {name} in {file}: {reason}",
    "retrying": "Retry {attempt} of {most}, after {seconds} s",
    "parameter_dropped": "The server refused {names}; asking again without it",
    "parameter_swapped": "The server refused {old}; asking again with {new}",
    "optional_dropped": "The server named no parameter; asking again without {names}",
    "tools_refused": "The server refused tools; moving to the {protocol} text protocol",
    "tools_dropped": "The server's counts show that it dropped the tools; moving to the {protocol} text protocol",
    "tools_not_listed": "The server says that this model takes no tools",
    "read_first": "The model guessed at a file that it has not read; reading it instead: {written}",
    "search_first": "The model invented a path; looking for the real file instead: {written}",
    "twin_dropped": "The model made the same call twice in one step; running it once",
    "rewriting": "Asking for all of {file} as plain text, which this model does better than an edit",
    "call_recovered": "Recovered a call that was left in the text",
    "call_mended": "Repaired a malformed call: {written}",
    "rest_discarded": "Discarded what followed the call: {written}",
    "reasoning_dropped": "The provider no longer accepts the earlier thoughts; going on without them",
    "images_dropped": "The server refused a prompt with images; asking again without them",
    "cannot_see": "{model} cannot see images, and was told that one is left out. Choose another model with /model.",
    "tool_left_out": "The model is not offered {name}, since the provider refuses its definition: {reason}",
    "many_tools": "There are {count:,} tools, and most providers take at most {most}. Turn off an MCP server.",
    "tools_cut": "The provider refuses so many tools. The last {count:,} are not offered, from {first} on.",
    "cap_lowered": "Your credit or plan allows no longer reply, so replies are limited to {tokens:,} tokens.",
    "model_retired": "{model} is retired, or soon will be. Choose another model with /model or -m.",
    "no_effort": "{model} has no setting for how hard it thinks.",
    "overflowed": "The prompt did not fit; taking the window to be {window:,} tokens",
    "message_too_long": (
        "That message was not sent: with the instructions it takes about {tokens:,} tokens, and the model's window "
        "is {window:,}. Shorten it, or save it in the project and name the file."
    ),
    "ollama_small": (
        "Ollama runs this model with a window of only {window:,} tokens, and silently drops what does not fit. "
        "The conversation is compacted to stay inside it. For more, start Ollama with OLLAMA_CONTEXT_LENGTH=64000."
    ),
    "ollama_truncated": (
        "Ollama silently cut that prompt: about {sent:,} tokens were sent and it read {counted:,}, so the reply may "
        "miss things. Start Ollama with OLLAMA_CONTEXT_LENGTH=64000."
    ),
    "truncated": (
        "About {sent:,} tokens were sent and the server counted {counted:,}, so it may have cut the prompt. Give it a "
        "larger window (for Ollama, OLLAMA_CONTEXT_LENGTH=64000), or pass its real one as --context-window."
    ),
    "nothing_changed": "No file was changed in this turn: the model's edit failed.",
    "no_summary": "The model gave no summary, so the conversation stays as it is. The trace says why.",
    "check_failed": "The check still fails: {command}",
    "not_restored": "Left {file} as it is: {reason}.",
    "undo_stopped": "Stopped, with {count:,} files to go. Run {command} again for those.",
    "nothing_to_restore": (
        "No file differed, so nothing was changed or used up. If that stays so, the next {command} goes further back."
    ),
    "conversation_moved": "This conversation began in {folder}, which is gone. It continues in this folder.",
    "hard_link": "{file} has a hard link. Its other names keep the old content.",
    "no_layer": (
        "Commands cannot be previewed here: {reason}. Those that do more than read are asked about before they run. "
        "jchatmind-tui doctor says more."
    ),
    "not_landed": "Did not apply the command's change to {files}: {reason}.",
    "private_cache": "Changes to caches stay in the sandbox, and do not reach the project: {folders}",
    "job_ended": "Job {number} ended with status {status}: {command}",
    "job_stopped": "Stopped job {number}: {command}",
    "job_saw_secret": "Stopped job {number}, since {file} was saved and is no longer hidden from it. Start it again.",
    "port_taken": "Job {number} listens on port {port}, which is taken on your machine. Your browser cannot reach it.",
    "model_switched": "Now using {model}.",
    "effort_set": "Now using {model}.",
    "model_not_restored": "Using {model}, since the model that you last chose here is not available: {reason}",
    "reply_cut_off": "The reply was cut off at the output limit. Ask for the rest, or raise --max-tokens.",
    "reply_filtered": "The provider ended the reply early ({reason}).",
    "no_answer": "The model gave no usable reply in {tries} tries. Rephrase, or try another model.",
    "untrusted": "Ignored this folder's own settings ({files}). Pass --trust to use them.",
    "broad_folder": (
        "The project folder is {folder}, which holds all your personal files. The model can read them, commands can "
        "change them, and undo covers only a part. Start in a project's folder instead, or name one with -C."
    ),
    "embedded": "Embedded {count:,} texts with {model}",
    "embedding_failed": "Retrieval is by keywords alone, since the embedding model failed: {reason}",
    "command_failed": "/{name} was not sent: {reason}",
    "file_skipped": "Skipped {file}: {reason}",
    "instructions_cut": "The instructions are too long for this model, so only the start of {file} is sent.",
    "server_slow": "The MCP server {name} is still starting. Its tools join at the next message.",
    "server_failed": "The MCP server {name} is not available: {reason}",
    "local_download": (
        "Downloading {model} from {host}: {size}, once. It is safe to quit; the next start carries on from there."
    ),
    "local_small": (
        "{model} runs on this machine. So small a model suits small edits; for larger work, use a hosted model."
    ),
}

ADVICE: dict[FailureKind, str] = {
    "auth": "Check the API key: the provider's own variable, or JCHAT_API_KEY. /model replaces a saved key.",
    "quota": "Add credit or quota at the provider.",
    "rate_limit": "Wait a moment, or set requests_per_minute.",
    "server": "The error is on the server's side. Wait a moment.",
    "overflow": "If compacting does not make it fit, set --context-window, or start a new conversation.",
    "not_found": "Check the model name (-m) and the base URL, which often ends in /v1.",
    "no_tools": "Turn tool calling on at the server, or pass --tool-protocol react.",
    "bad_request": "Check the model name and the request settings.",
    "bad_call": "The model wrote a tool call that the server could not read.",
    "stale_reasoning": "Start a new conversation, or use /compact.",
    "bad_schema": "Correct that tool, or turn off its MCP server.",
    "connect": "Start the server, or check the base URL and the network.",
    "certificate": "If your company inspects traffic, name its certificate file as ca_bundle in your settings.",
    "dropped": "Check the network.",
    "malformed": "Check that the base URL leads to a model API; it often ends in /v1.",
    "too_long": "Set --max-tokens to bound the reply.",
    "local": "Fix that and start again.",
}

CHANGE_TEXTS: dict[ChangeKind, str] = {
    "created": "Created {}",
    "edited": "Changed {}",
    "deleted": "Deleted {}",
    "unknown": "May have changed {}",
}
LOSS_REASONS: dict[LossReason, str] = {
    "too_large": "it is too large",
    "no_room": "there was no room to copy it",
    "ignored": "it is ignored",
    "secret": "it may hold secrets",
    "git": "it is git's own data",
    "unreadable": "it could not be read",
    "moved_in": "it was moved from where undo does not reach",
    "unwatched": "the project has too many files",
    "permissions": "only the folder's permissions changed",
    "job": "a job writes directly",
}


def describe_notice(notice: Noticed) -> str:
    """The text of a notice. An unknown or malformed notice is shown as its code and arguments."""
    try:
        return NOTICES[notice.code].format_map(notice.arguments)
    except (KeyError, ValueError):
        return f"{notice.code} {notice.arguments}"


def describe_failure(failure: RequestFailed) -> str:
    """What went wrong, on one line, and what to do, on the next."""
    status = f" answered {failure.status}" if failure.status else ""
    source = f"{failure.host}{status}: " if failure.host else ""
    advice = ADVICE[failure.kind]
    if failure.models:
        advice = f"Choose a model with /model or -m. The server has: {', '.join(failure.models)}."
    return f"{source}{failure.message}\n{advice}"


def describe_question(question: Question) -> tuple[str, str]:
    """The title and the details of a request for approval, without the contents of files."""
    match question.proposal:
        case Changes(files=files, command=text, output=output):
            title = f"Change {some_of([change.name for change in files])}"
            lines = [f"$ {text}", output] if text else []
            detail = "\n".join(lines + [f"{change.name}: {change.summary}" for change in files if change.summary])
        case Connection(host=host, port=port, command=detail):
            title = f"Connect to {host or 'localhost'}:{port}"
        case SecretRead(name=name):
            title = f"Read {name}"
            detail = ""
        case Command() as command:
            title = command_title(command)
            detail = f"{command.text}\n{command.input}".rstrip("\n")
        case ExternalCall(tool_name=name, arguments=detail, source=source):
            title = f"Call {name} ({source})" if source else f"Call {name}"
        case MemoryChange(memo=memo, before=before):
            verb = "Remember" if memo.value else "Forget"
            reach = "in this project" if memo.scope == "project" else "in all your projects"
            title = f"{verb} {reach}"
            detail = f"{memo.key}: {memo.value or before}"
        case BudgetExtension(spent=spent, limit=limit):
            title = "Budget reached"
            detail = f"This run has used {spent}. Approve for another {limit}."
        case Plan(steps=steps, mode=mode):
            title = f"Begin the plan, in {mode} mode"
            detail = describe_plan(steps)
    return title, detail


def command_title(command: Command) -> str:
    """How a command would run, as the title of a question."""
    if command.input:
        return "Type into a job"
    verb = "Start a job" if command.background else "Run"
    return f"{verb} unconfined" if command.unconfined else f"{verb} in the sandbox"


def describe_change(change: StoredChange, by: Changer = "model") -> str:
    if by in ("undo", "redo"):
        return f"{'Restored' if change.after else 'Removed'} {change.name}"
    if change.before is None:
        return f"Created {change.name}"
    if change.after is None:
        return f"Deleted {change.name}"
    return f"Edited {change.name}"


def describe_changes(event: FilesChanged) -> list[tuple[str, StoredChange]]:
    """A line for each change, with the change. A file that left one name and came to another is one move."""
    if event.by in ("undo", "redo"):
        return [(describe_change(change, event.by), change) for change in event.files]
    deleted = {change.before: change.name for change in event.files if change.after is None}
    origins = {}
    for change in event.files:
        if change.before is None and change.after in deleted:
            origins[change.name] = deleted.pop(change.after)
    moved_away = set(origins.values())
    lines = []
    for change in event.files:
        if change.name in origins:
            lines.append((f"Moved {origins[change.name]} to {change.name}", replace(change, added=0)))
        elif change.name not in moved_away:
            lines.append((describe_change(change), change))
    return lines


def describe_loss(loss: Loss) -> str:
    """One line on a change that undo does not cover, and why."""
    return f"{CHANGE_TEXTS[loss.kind].format(loss.name)}, beyond undo: {LOSS_REASONS[loss.reason]}"


def describe_losses(losses: Sequence[Loss], limit: int = 12) -> list[str]:
    """A line for each of the most serious losses, and one that counts the rest."""
    lines = [describe_loss(loss) for loss in most_serious_first(losses)[:limit]]
    if len(losses) > limit:
        lines.append(f"And {len(losses) - limit} more beyond undo. The preview of undo lists them all.")
    return lines


def most_serious_first(losses: Sequence[Loss]) -> list[Loss]:
    """Losses sorted by importance: files that already existed first, then by depth, since builds leave deep files."""
    return sorted(losses, key=lambda loss: (loss.kind in ("created", "unknown"), loss.name.rstrip("/").count("/")))


def describe_for_model(event: FilesChanged | None) -> list[str]:
    """The lines that tell the model what a command changed."""
    if event is None:
        return []
    lines = []
    if event.files:
        lines.append(f"[It changed: {some_of([change.name for change in event.files], limit=30)}]")
    elif folders := [f"{name}/" for name in (*event.folders_made, *event.folders_removed)]:
        lines.append(f"[It changed: {some_of(folders)}]")
    if losses := most_serious_first(event.beyond_undo):
        described = [f"{loss.name} ({loss.kind}; {LOSS_REASONS[loss.reason]})" for loss in losses]
        lines.append(f"[It changed, beyond undo: {listed(described)}]")
    return lines


def some_of(names: Sequence[str], limit: int = 10) -> str:
    """A short list of paths. Those nearest the top come first, since a build leaves many deep ones."""
    return listed(sorted(names, key=lambda name: name.count("/")), limit)


def describe_arguments(call: ToolCall, names: Collection[str] = ()) -> str:
    """A call's arguments on one line: those in `names`, or all its strings if that is empty."""
    arguments = call.parsed_arguments()
    if arguments is None:
        return one_line(call.arguments, 60)
    if names:
        shown = [str(value) for name, value in arguments.items() if name in names and isinstance(value, str | int)]
    else:
        shown = [value for value in arguments.values() if isinstance(value, str)]
    return one_line(" ".join(shown), 120)


def describe_compaction(how: ContextCompacted) -> str:
    done = {"mask": "Masked old output", "summary": "Summarised old turns", "window": "Dropped old turns, unsummarised"}
    return f"{done[how.method]}: {abbreviated(how.tokens_before)} → {abbreviated(how.tokens_after)} tokens"


def describe_plan(steps: tuple[PlanItem, ...]) -> str:
    marks = {"pending": " ", "in_progress": ">", "completed": "x"}
    return "\n".join(f"[{marks[step.status]}] {step.step}" for step in steps)
