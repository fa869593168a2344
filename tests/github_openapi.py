"""Compares REST requests and replies with GitHub's OpenAPI description.

A request must name a described operation, and have all that it requires and nothing unknown. A reply must
have a described status. It may leave fields out, but each that it has must be described, with that type.
"""

import re

_TYPES = {
    "object": dict,
    "array": list,
    "string": str,
    "integer": int,
    "number": float | int,
    "boolean": bool,
}
_PARAMETERS_WITH_SLASHES = ("{branch}", "{ref}")


class Description:
    """The operations below `/repos/OWNER/NAME/`. `document` is the description's JSON."""

    def __init__(self, document):
        self._document = document
        self._operations = []
        for template in sorted(document["paths"], key=lambda each: each.count("{")):  # a fixed word wins
            if template.startswith("/repos/{owner}/{repo}/"):
                path = re.compile(re.sub(r"\{\w+\}", _parameter_regex, template))
                for method, operation in document["paths"][template].items():
                    self._operations.append((method.upper(), path, template, operation))

    def mistakes_in_request(self, method, path, data):
        """`data` is the query string of a GET, and the body of any other request."""
        operation = self._find(method, path)
        if not operation:
            return ["there is no such operation"]
        if method == "GET":
            known = {self._resolve(parameter)["name"] for parameter in operation.get("parameters", [])}
            return [f"unknown parameter {name}" for name in data if name not in known]
        body = operation.get("requestBody", {})
        if not data and not body.get("required"):
            return []
        return self._mistakes(data, _schema_of(body), "request")

    def mistakes_in_reply(self, method, path, status, data):
        operation = self._find(method, path)
        if not operation:
            return []  # that is the request's mistake
        if str(status) not in operation["responses"]:
            return [f"the status {status} is not one of {', '.join(operation['responses'])}"]
        return self._mistakes(data, _schema_of(self._resolve(operation["responses"][str(status)])), "reply")

    def _find(self, method, path):
        path = path.removeprefix("/api/v3")
        matches = [each for each in self._operations if each[0] == method and each[1].fullmatch(path)]
        most_specific = max(matches, key=lambda each: each[2].count("/"), default=None)
        return most_specific and most_specific[3]

    def _resolve(self, node):
        if "$ref" not in node:
            return node
        _, _, kind, name = node["$ref"].split("/")
        return self._resolve(self._document["components"][kind][name])

    def _mistakes(self, value, schema, where):
        if schema is None:
            return [] if value is None else [f"{where} should be empty"]
        schema = self._resolve(schema)
        if value is None:
            return [] if schema.get("nullable") else [f"{where} cannot be null"]
        if not isinstance(value, _TYPES.get(schema.get("type"), object)):
            return [f"{where} should be of the type {schema['type']}"]
        if value not in schema.get("enum", [value]):
            return [f"{where} cannot be {value}"]
        if "properties" in schema or "allOf" in schema:
            return self._mistakes_in_object(value, self._joined(schema), where)
        if alternatives := schema.get("oneOf") or schema.get("anyOf"):
            return min((self._mistakes(value, each, where) for each in alternatives), key=len)
        if "items" in schema:
            return [each for item in value for each in self._mistakes(item, schema["items"], f"{where}[]")]
        return []

    def _joined(self, schema):
        parts = [schema, *map(self._resolve, schema.get("allOf", []))]
        properties = {name: each for part in parts for name, each in part.get("properties", {}).items()}
        return {**schema, "properties": properties}

    def _mistakes_in_object(self, value, schema, where):
        required = schema.get("required", []) if where.startswith("request") else []
        mistakes = [f"{where} lacks {name}" for name in required if name not in value]
        for name, field in value.items():
            if name in schema["properties"]:
                mistakes += self._mistakes(field, schema["properties"][name], f"{where}.{name}")
            else:
                mistakes.append(f"{where}.{name} is unknown")
        return mistakes


def _parameter_regex(match):
    return ".+" if match[0] in _PARAMETERS_WITH_SLASHES else "[^/]+"


def _schema_of(body):
    return body.get("content", {}).get("application/json", {}).get("schema")
