"""A second CA and a token issuer for a test grid, whose keys the tests hold."""

import yaml

from gridce.testgrid.ca import Credential, new_key
from gridce.testgrid.vo import TokenIssuer


class People:
    def __init__(self, service):
        self.service = service
        self.account = yaml.safe_load(service.config.read_text())["identity"]["issuers"][0][
            "rules"
        ][0]["account"]
        self.ca = Credential.root("/O=Other/CN=Other CA")
        self.issuer = TokenIssuer("https://issuer.testgrid.invalid", new_key())
        (service.grid / "jwks.json").write_bytes(self.issuer.jwks())
        self.trust()

    def trust(self, revoked=()):
        for name, content in self.ca.trust_files("/O=Other/CN=*", revoked=revoked).items():
            (self.service.grid / "certificates" / name).write_bytes(content)

    def add(self, name, account=None, dn=None):
        """Map a new person, whose proxy is then the file `name`."""
        person = self.ca.issue(dn or f"/O=Other/CN={name}")
        self.save(name, person.proxy())
        with (self.service.grid / "grid-mapfile").open("a") as file:
            file.write(f'"{person.dn}" {account or self.account}\n')
        return person

    def save(self, name, proxy):
        (self.service.grid / name).write_bytes(proxy.proxy_pem())

    def token(self, subject="ann", **claims):
        return self.issuer.sign(self.issuer.claims(subject) | claims)
