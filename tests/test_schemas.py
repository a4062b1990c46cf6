"""schemas/ is generated from the models. To renew it: .venv/bin/python -m tests.test_schemas"""

import json

import jsonschema
from pydantic import TypeAdapter

from evidence_bridge import StageResult, TurnEvent
from evidence_server.manifest import Manifest
from evidence_server.serving.events import ServerEvent
from evidence_server.serving.readers import SERVED
from evidence_server.tools.source.table import TABLE as SOURCE_TABLE
from tests.support import ROOT

FOLDER = ROOT / "schemas"
TABLES = SERVED | SOURCE_TABLE
RECORDS = {"manifest": Manifest, "server-events": ServerEvent, "bridge-events": TurnEvent, "result": StageResult}
# The fields that release 0.1.0 did not write. They are optional, so that what it stored still fits.
ADDED = {
    "result": {
        "StageResult": "stage conventions locations saved state verbatim",
        "Coverage": "carried folded nothing_to_read only",
        "Place": "old_line old_path",
        "Settings": "include_credentials only",
        "SliceRecord": "media references ran_short failed",
        "Totals": "cached_tokens cost nano_aiu estimated",
    },
    "bridge-events": {"Usage": "cached_tokens cost nano_aiu estimated", "ToolEnd": "hash bytes"},
}


def generate():
    schemas = {name: tool.arguments.flat_schema() for name, tool in TABLES.items()}
    schemas |= {name: TypeAdapter(record).json_schema(mode="serialization") for name, record in RECORDS.items()}
    for name, added in ADDED.items():
        for kind, fields in added.items():
            record = schemas[name]["$defs"].get(kind, schemas[name])
            record["required"] = [field for field in record["required"] if field not in fields.split()]
    return {f"{name}.json": json.dumps(schema, indent=2) + "\n" for name, schema in schemas.items()}


def test_the_committed_schemas_are_current():
    assert {path.name: path.read_text() for path in FOLDER.iterdir()} == generate(), __doc__


def test_every_tools_schema_is_flat_with_one_described_type_a_field():
    for tool in TABLES.values():
        for field in tool.arguments.flat_schema()["properties"].values():
            assert field["type"] in ("string", "integer", "boolean")
            assert field["description"]


def test_a_stored_manifest_fits_its_schema():
    (manifest,) = ROOT.glob("tests/storing/format-1/*/manifest.json")
    jsonschema.validate(json.loads(manifest.read_bytes()), json.loads((FOLDER / "manifest.json").read_text()))


def test_every_stored_result_fits_the_schema():
    results = list(ROOT.glob("tests/bridge/results/*/*.json"))
    assert len(results) > 5
    for result in results:
        jsonschema.validate(json.loads(result.read_bytes()), json.loads((FOLDER / "result.json").read_text()))


if __name__ == "__main__":
    for name, text in generate().items():
        (FOLDER / name).write_text(text)
