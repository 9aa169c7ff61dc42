"""What a chapter shows on its page. Text from users is always escaped.

Where there are several runs, such as the recorded study and this one, the first is shown and the
others are a click away.
"""

from helpers.page.atlas import atlas
from helpers.page.drawing import figures, panels
from helpers.page.tables import both, each, side_by_side, summary, table
from helpers.page.text import banner, check, say
from helpers.page.widgets import browse, quiz, referral, turning
from helpers.study import joined

__all__ = [
    "atlas",
    "banner",
    "both",
    "browse",
    "check",
    "each",
    "figures",
    "joined",
    "panels",
    "quiz",
    "referral",
    "say",
    "side_by_side",
    "summary",
    "table",
    "turning",
]
