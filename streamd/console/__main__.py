"""The console's process. Its settings come on standard input, and its address goes to standard output."""

import json
import os
import sys
import threading

from streamd.console.server import Site
from streamd.console.settings import Settings
from streamd.errors import StreamdError

if os.name == "posix":
    os.nice(5)  # the daemon comes first
try:
    site = Site(Settings(*json.loads(input())))
except StreamdError as error:
    print(json.dumps({"error": str(error)}), flush=True)
else:
    threading.Thread(target=site.serve, daemon=True).start()
    print(json.dumps({"address": site.address}), flush=True)
    sys.stdin.read()
    os._exit(0)  # without waiting for pages to leave
