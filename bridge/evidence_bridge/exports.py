"""The public names of the bridge, which the package itself gives out."""

from evidence_bridge.drafting.draft import draft as draft
from evidence_bridge.findings.record import Finding as Finding
from evidence_bridge.reports.formats import report as report
from evidence_bridge.results.coverage import coverage as coverage
from evidence_bridge.results.gate import gate as gate
from evidence_bridge.results.loader import load_result as load_result
from evidence_bridge.results.outputs import Publication as Publication
from evidence_bridge.results.outputs import Review as Review
from evidence_bridge.results.result import StageResult as StageResult
from evidence_bridge.reviewing.review import review as review
from evidence_bridge.stages.events import TurnEvent as TurnEvent
from evidence_bridge.stages.options import StageOptions as StageOptions
from evidence_bridge.tools.calls import Durability as Durability
from evidence_bridge.tools.calls import Image as Image
from evidence_bridge.tools.calls import ToolOutput as ToolOutput
from evidence_bridge.tools.hosttools import HostTool as HostTool
from evidence_bridge.tools.sdk import session_options as session_options
from evidence_bridge.tools.specs import GUIDANCE as GUIDANCE
from evidence_bridge.turns.options import TurnOptions as TurnOptions
from evidence_bridge.turns.turn import TurnResult as TurnResult
from evidence_bridge.turns.turn import run_turn as run_turn
from evidence_server.host import is_current as is_current
