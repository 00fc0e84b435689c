"""A stand-in model server, for a network namespace that has only loopback.

    python model.py LOG COMMANDS HOST [ARGUMENT]...

It runs the host, and writes each request that offers a shell to LOG. To each it answers with the next of
COMMANDS, a JSON list, and with `ANSWER` once they are used up. It speaks the four APIs that the hosts use.
"""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 8765
URL = f"http://127.0.0.1:{PORT}"
ANSWER = "The stand-in model has looked into it."

# The shell tool of each host, and the argument that takes the command.
SHELLS = dict.fromkeys(("Bash", "bash", "exec", "run_shell_command", "terminal"), "command")
SHELLS["exec_command"] = "cmd"


def shell_in(request):
    tools = [each for tool in request.get("tools", ()) for each in tool.get("functionDeclarations", [tool])]
    names = (tool.get("function", tool).get("name") for tool in tools)
    return next((name for name in names if name in SHELLS), None)


def anthropic(id, tool, arguments):
    block = (
        {"type": "tool_use", "id": id, "name": tool, "input": {}} if tool else {"type": "text", "text": ""}
    )
    delta = (
        {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        if tool
        else {"type": "text_delta", "text": ANSWER}
    )
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": id, "type": "message", "role": "assistant", "model": "stand-in", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if tool else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


def responses(id, tool, arguments):
    item = (
        {"type": "function_call", "call_id": id, "name": tool, "arguments": json.dumps(arguments)}
        if tool
        else {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
    )
    return [
        {"type": "response.created", "response": {"id": id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": id}},
    ]


def gemini(_id, tool, arguments):
    part = {"functionCall": {"name": tool, "args": arguments}} if tool else {"text": ANSWER}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


def chat(id, tool, arguments):
    function = {"name": tool, "arguments": json.dumps(arguments)}
    call = {"index": 0, "id": id, "type": "function", "function": function}
    said = {"role": "assistant"} | ({"tool_calls": [call]} if tool else {"content": ANSWER})
    chunk = {"id": id, "object": "chat.completion.chunk", "created": 0, "model": "stand-in"}
    finish = "tool_calls" if tool else "stop"
    return [
        chunk | {"choices": [{"index": 0, "delta": said, "finish_reason": None}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
    ]


APIS = {
    "/messages": anthropic,
    "/responses": responses,
    ":streamGenerateContent": gemini,
    "/completions": chat,
}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        if not (api := next((api for ending, api in APIS.items() if path.endswith(ending)), None)):
            self.send_error(404)
            return
        tool, arguments, commands = shell_in(request), None, self.server.commands
        if tool:
            print(json.dumps(request), file=self.server.log, flush=True)
        if tool and commands:
            arguments = {SHELLS[tool]: commands.pop(0)}
            arguments |= {"description": "Make a file"} if tool.lower() == "bash" else {}
        events = api(f"call{self.server.log.tell()}x{self.client_address[1]}", arguments and tool, arguments)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n" if api is chat else b"")

    def log_message(self, *_):
        pass


def main(log, commands, *host):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with ThreadingHTTPServer(("127.0.0.1", PORT), Model) as server, open(log, "w") as server.log:
        server.commands = json.loads(commands)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return subprocess.run(host).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
