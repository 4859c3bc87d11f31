"""GitHub and GitHub Enterprise: which kind of page it is."""

from groundwire import Document
from groundwire.plugin import Body, Reader, dig
from groundwire_plugins.sites.github_files import read_file, read_folder, read_gist
from groundwire_plugins.sites.github_issues import read_issue_data
from groundwire_plugins.sites.github_timelines import read_timeline
from groundwire_plugins.sites.markup import load


class GitHub(Reader):
    def read(self, body: Body) -> Document | None:
        script = body.tree.select_one('script[data-target="react-app.embeddedData"]')
        payload = dig(load(script.text), "payload") if script else None
        return (
            read_issue_data(body, payload)
            or read_gist(body)
            or read_timeline(body)
            or read_file(body, payload)
            or read_folder(body)
        )
