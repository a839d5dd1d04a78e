"""Postman collections and HAR files, in the shapes that their programs export."""

import json

JSON = {"Content-Type": "application/json"}


def request(line, body=None, headers=(), **rest):
    method, url = line.split(" ", 1)
    listed = [{"key": name, "value": value} for name, value in dict(headers).items()]
    if body is not None and "mode" not in body:
        body = {"mode": "raw", "raw": body if isinstance(body, str) else json.dumps(body)}
    return {"name": line, "request": {"method": method, "url": url, "header": listed, "body": body} | rest}


def collection(*items, auth=None, **variables):
    info = {"name": "Shop", "schema": "https://schema.getpostman.com/json/collection/v2.1.0/collection.json"}
    listed = [{"key": name, "value": value} for name, value in variables.items()]
    return {"info": info, "item": list(items), "variable": listed, "auth": auth}


def environment(scope="environment", secret=(), **variables):
    values = [
        {"key": name, "value": value, "enabled": True, "type": "secret" if name in secret else "default"}
        for name, value in variables.items()
    ]
    return {"name": "Local", "values": values, "_postman_variable_scope": scope}


def entry(line, body=None, headers=(), status=200, answer=None, answers="application/json", **rest):
    method, url = line.split(" ", 1)
    sent = {
        "method": method,
        "url": url,
        "headers": [{"name": k, "value": v} for k, v in dict(headers).items()],
    }
    if body is not None:
        sent["postData"] = (
            body if "mimeType" in body else {"mimeType": "application/json", "text": json.dumps(body)}
        )
    content = {"mimeType": answers, "text": json.dumps(answer)}
    return {"request": sent, "response": {"status": status, "headers": [], "content": content}} | rest


def archive(*entries):
    return {"log": {"version": "1.2", "creator": {"name": "Test", "version": "1"}, "entries": list(entries)}}


def save(folder, *documents):
    """Their paths. Bytes are written as they are."""
    paths = [folder / f"recording-{number}.json" for number in range(len(documents))]
    for path, each in zip(paths, documents, strict=True):
        path.write_bytes(each if isinstance(each, bytes) else json.dumps(each).encode())
    return list(map(str, paths))
