"""The three text protocols: what the model is told, and how history is written out for it."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from jchatmind_tui.core.messages import AssistantMessage, Message, Prompt, ToolResult, ToolSpec, UserMessage, images_in
from jchatmind_tui.llm.wire import replayed_arguments, result_text

_TEMPERATURE = 0.1
_EXAMPLE_INTRODUCTIONS = (
    "To call a tool, reply in exactly this form, with one call, and then stop:",
    "The result comes in the next message. A change is a further call:",
)


class TextProtocol(NamedTuple):
    """The templates in which a model without function calling writes calls and answers, and reads results."""

    call: str
    result: str
    answer: str
    stop: tuple[str, ...] = ()
    """Stop sequences, which end the reply before the model invents a result."""

    def instructions(self, tools: Sequence[ToolSpec]) -> str:
        """How to write a call and an answer, with the tools' own examples."""
        examples = [
            self.call.format(thought=tool.example.thought, name=tool.name, arguments=json.dumps(tool.example.arguments))
            for tool in tools
            if tool.example
        ]
        examples = examples or [self.call.format(thought="Why I call it.", name="tool_name", arguments="{}")]
        paragraphs = ["\n".join(pair) for pair in zip(_EXAMPLE_INTRODUCTIONS, examples, strict=False)]
        answer = self.answer.format(answer="your answer to the user, in plain words")
        return "\n\n".join([*paragraphs, f"Only when the task is done, or needs no tool, reply:\n{answer}"])

    def rewrite(self, prompt: Prompt) -> Prompt:
        """The same prompt, for a model that knows nothing of tools."""
        tools = "\n".join(map(_tool_list_line, prompt.tools))
        instructions = self.instructions(prompt.tools)
        return Prompt(
            system=f"{prompt.system}\n\nTools (? marks an optional argument):\n{tools}\n\n{instructions}",
            messages=tuple(map(self._as_text, prompt.messages)),
            max_tokens=prompt.max_tokens,
            cache_key=prompt.cache_key,
            stop=self.stop,
            default_temperature=_TEMPERATURE,
        )

    def _as_text(self, message: Message) -> Message:
        """A message in this protocol. Calls are written in the correct form, so that history teaches the form."""
        match message:
            case ToolResult():
                text = self.result.format(result=result_text(message))
                images = images_in(message.content)
                return UserMessage((text, *images) if images else text)
            case AssistantMessage(calls=()):
                return AssistantMessage(message.text and self.answer.format(answer=message.text))
            case AssistantMessage():
                thought = " ".join(message.thought.split())[-300:]
                calls = (
                    self.call.format(
                        thought=thought or f"I will use {c.name}.", name=c.name, arguments=replayed_arguments(c)
                    )
                    for c in message.calls
                )
                return AssistantMessage("\n".join(calls))
        return message


PROTOCOLS = {
    "react": TextProtocol(
        call="Thought: {thought}\nAction: {name}\nAction Input: {arguments}",
        result="Observation: {result}",
        answer="Final Answer: {answer}",
        stop=("\nObservation:",),
    ),
    "json": TextProtocol(
        call='{{"tool": "{name}", "args": {arguments}}}',
        result="Result of the call:\n{result}",
        answer="{answer}",
    ),
    "tagged": TextProtocol(
        call="【思考】{thought}\n【行动】<action>{name}</action>\n{arguments}",
        result="【观察】{result}",
        answer="【行动】无\n【最终答案】{answer}",
        stop=("\n【观察】",),
    ),
}


def _tool_list_line(spec: ToolSpec) -> str:
    required = spec.parameters.get("required", ())
    arguments = []
    for name, schema in spec.parameters.get("properties", {}).items():
        argument = name if name in required else f"{name}?"
        kind = schema.get("type", "string")
        arguments.append(argument if kind == "string" else f"{argument}: {kind}")
    return f"- {spec.name}({', '.join(arguments)}): {spec.description}"
