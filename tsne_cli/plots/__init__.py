"""Pictures of maps."""

import logging

# matplotlib talks of its font cache and its settings folder, which concern no user of ours.
logging.getLogger("matplotlib").setLevel(logging.ERROR)
