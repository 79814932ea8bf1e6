"""Answers requests for pages, and forgets to drop their bodies from a table."""
import json
import re
import string

PAGE = string.Template("<h1>$title</h1><ul>$items</ul>")
in_flight = {}


class Handler:
    def render(self, query):
        items = "".join(f"<li>{item}</li>" for item in sorted(query["items"], key=str.lower))
        return PAGE.substitute(title=query["title"], items=items)

    def handle(self, number, request):
        page = self.render(json.loads(request))
        in_flight[number] = page.encode().ljust(20000)  # LEAK
        return len(re.findall(r"<li>", page))


def serve(count):
    handler = Handler()
    served = 0
    for number in range(count):
        request = json.dumps({"title": f"page {number}", "items": [f"I{i}" for i in range(20)]})
        served += handler.handle(number, request)  # CALL
    return served


print(serve(500))  # MAIN
