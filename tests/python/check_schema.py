"""Prints, for each config after the first argument, whether the JSON Schema in that argument accepts it."""

import json
import sys
from pathlib import Path

import jsonschema
import yaml

schema = json.loads(Path(sys.argv[1]).read_text())
jsonschema.Draft202012Validator.check_schema(schema)
for config in sys.argv[2:]:
    print(jsonschema.Draft202012Validator(schema).is_valid(yaml.safe_load(Path(config).read_text())))
