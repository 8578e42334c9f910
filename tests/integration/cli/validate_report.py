"""Validates the report on standard input against the schema in the given docs folder.

Readers must allow for new keys. Here none may be missing from the schema or from its page.
"""
import json
import sys
from pathlib import Path

import jsonschema

docs = Path(sys.argv[1])
schema = json.loads((docs / "report.schema.json").read_text())
page = (docs / "json-report.md").read_text()
for part in [schema, *schema["$defs"].values()]:
    if "properties" in part:
        part["additionalProperties"] = False
        for key in part["properties"]:
            if f"`{key}`" not in page:
                sys.exit(f"json-report.md does not explain {key}")
jsonschema.validate(json.load(sys.stdin), schema)
