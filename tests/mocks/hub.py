"""As much of the Hub's API as an upload uses."""

import base64
import json


def hub(files, token):
    """An `answer` for the `http_server` fixture, which puts what is committed into `files`."""

    def answer(request):
        path, reply = request.path.split("?")[0], {}
        if request.headers.get("Authorization") != f"Bearer {token}":
            return 401, {}, b"{}"
        if path == "/api/repos/create":
            body = json.loads(request.body)
            files["private"] = body.get("private") or body.get("visibility") == "private"
            reply = {"url": f"http://{request.headers['Host']}/{body['organization']}/{body['name']}"}
        elif "/preupload/" in path:
            listed = json.loads(request.body)["files"]
            reply = {"files": [{"path": f["path"], "uploadMode": "regular", "shouldIgnore": False} for f in listed]}
        elif "/commit/" in path:
            for line in map(json.loads, request.body.splitlines()):
                if line["key"] == "file":
                    files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            reply = {
                "commitUrl": f"http://{request.headers['Host']}/me/router/commit/{'1' * 40}",
                "commitOid": "1" * 40,
            }
        return 200, {"Content-Type": "application/json"}, json.dumps(reply).encode()

    return answer
