"""The hooks before and after each of the model's tool calls."""

import asyncio
import difflib
import os
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from jchatmind_tui.agent.calls.approval import ApprovalGate
from jchatmind_tui.agent.hook import Hook
from jchatmind_tui.agent.user_hooks.runner import HookRunner, Outcome
from jchatmind_tui.agent.user_hooks.tool_views import ToolView, views_of, with_input
from jchatmind_tui.agent.user_hooks.verdict import cut
from jchatmind_tui.config.hooks import HookEvent
from jchatmind_tui.core.errors import RefusedError, ToolError
from jchatmind_tui.core.events import CallAdded, Entry, FilesChanged, Noticed, Signal, StoredChange
from jchatmind_tui.core.messages import Json, ToolCall, images_in, parts_of
from jchatmind_tui.core.proposals import ToolOutput
from jchatmind_tui.core.wording import some_of
from jchatmind_tui.store.contents import ContentGoneError
from jchatmind_tui.tools.labels import describe_call, label_of
from jchatmind_tui.tools.registry import ToolRegistry
from jchatmind_tui.workspace.textfile import TextFile

_MAX_DIFFED_BYTES = 200_000


@dataclass
class CallHooks(Hook):
    """Runs the `PreToolUse` and `PostToolUse` hooks. A call that the user or the check made has none."""

    runner: HookRunner
    registry: ToolRegistry
    gate: ApprovalGate
    _added: set[str] = field(default_factory=set)
    _as_run: dict[str, ToolCall] = field(default_factory=dict)
    """Each call that is under way, with the arguments that hooks have left it."""
    _notes: dict[str, list[str]] = field(default_factory=dict)
    """What the model is to be told with the result of each call."""

    def __post_init__(self) -> None:
        self.runner.log.follow(self._observe, from_start=False)

    async def before_call(self, call: ToolCall) -> ToolCall:
        if call.id in self._added:
            return call
        if self.runner.stops_turn:
            raise RefusedError("A hook has stopped the turn.")
        notes = self._notes[call.id] = []
        allowed = []
        for view in self._views(call):
            verdict, changed = await self._run("PreToolUse", view)
            notes += [*map(_as_note, verdict.context), *await self._describe(changed, view)]
            if verdict.blocks or verdict.stops_turn:
                raise RefusedError(f"A hook blocked this: {verdict.reason or 'It has stopped the turn.'}")
            if verdict.asks:
                self.gate.require_question(call, " ".join(["A hook asks about this.", *verdict.asks]).strip())
            if verdict.new_input:
                call = with_input(view, self.registry.tools[call.name], verdict.new_input)
                self.runner.log.record(Noticed("hook_changed_call", {"call": describe_call(call)}))
                notes.append(f"[A hook changed the call to: {describe_call(call)}]")
            allowed.append(verdict.allows)
        if allowed and all(allowed):
            self.gate.vouch_for(call)
        self._as_run[call.id] = call
        return call

    async def after_call(self, call: ToolCall, output: ToolOutput) -> ToolOutput:
        notes = self._notes.pop(call.id, [])
        as_run = self._as_run.pop(call.id, None)
        for view in self._views(as_run) if as_run and output.outcome == "ok" else ():
            if _is_of_a_removed_file(view):
                continue
            verdict, changed = await self._run("PostToolUse", view, tool_response=_response(view, output))
            notes += [*map(_as_note, [*verdict.blocks, *verdict.context]), *await self._describe(changed, view)]
        if not notes:
            return output
        content = (*parts_of(output.content), *notes) if images_in(output.content) else "\n".join([output.text, *notes])
        return replace(output, content=content)

    def _observe(self, item: Entry | Signal) -> None:
        if isinstance(item, Entry) and isinstance(item.event, CallAdded) and item.event.by != "command":
            self._added.add(item.event.call.id)

    def _views(self, call: ToolCall) -> list[ToolView]:
        """The call as hooks see it. Empty if it cannot be run at all."""
        try:
            tool, arguments = self.registry.resolve(call)
        except ToolError:
            return []
        return views_of(call, tool, arguments, self.runner.launcher.root)

    async def _run(self, event: HookEvent, view: ToolView, **more: object) -> Outcome:
        hooks = self.runner.hooks_for(event, lambda hook: view.is_for(hook, self.runner.launcher.root))
        fields = {"tool_name": view.name, "tool_input": view.arguments, "tool_use_id": view.call.id, **more}
        is_read = label_of(view.call).kind in ("read", "search")
        return await self.runner.run_these(hooks, fields, view.call.id, is_of_a_read=is_read)

    async def _describe(self, changed: FilesChanged | None, view: ToolView) -> list[str]:
        """The notes that tell the model what hooks changed, with a diff of the file that its call wrote."""
        files = [change for change in changed.files if not change.is_ignored] if changed else []
        if not files:
            return []
        root = self.runner.launcher.root
        written = view.arguments.get("file_path") if view.name in ("Edit", "Write") else None
        diffs = [await asyncio.to_thread(self._diff, one) for one in files if str(root / one.name) == written]
        return [f"[A hook changed: {some_of([change.name for change in files])}]", *filter(None, diffs)]

    def _diff(self, stored: StoredChange) -> str:
        with suppress(ContentGoneError, ToolError):
            change = self.runner.log.contents.fetch_change(stored)
            if change.before and change.after and len(change.before.data + change.after.data) < _MAX_DIFFED_BYTES:
                sides = (
                    TextFile(stored.name, side.data, stored.encoding).text for side in (change.before, change.after)
                )
                before, after = (side.split("\n") for side in sides)
                return cut("\n".join(list(difflib.unified_diff(before, after, n=1, lineterm=""))[2:]))
        return ""


def _is_of_a_removed_file(view: ToolView) -> bool:
    """Whether a call has deleted or moved the file. A formatter or a linter would fail on it."""
    return view.name in ("Edit", "Write") and not os.path.lexists(str(view.arguments.get("file_path")))


def _as_note(text: str) -> str:
    return f"[From a hook: {text}]"


def _response(view: ToolView, output: ToolOutput) -> Json:
    if view.name == "Bash":
        printed = output.text.split("\n")[: output.printed.kept] if output.printed else [output.text]
        return {"stdout": "\n".join(printed), "stderr": "", "interrupted": False}
    file = {"filePath": view.arguments["file_path"]} if "file_path" in view.arguments else {}
    return file | {"success": True, "output": output.text}
