"""Prints the OpenAPI description, from which the browser code gets its types."""

import json

from overflight_dashboard.web.app import bare_app

if __name__ == "__main__":
    print(json.dumps(bare_app().spec))
