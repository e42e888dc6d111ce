import secrets

from pulsvault.accounts.members import NewMember, add_member
from pulsvault.accounts.models import Role
from pulsvault.accounts.tokens import NewToken, create_token
from pulsvault.demo.story import DemoService
from pulsvault.management.commands import serve
from pulsvault.server.presence import Presence
from pulsvault.server.supervisor import Service

EMAIL = "demo@example.com"


class Command(serve.Command):
    help = "Serves a throw-away installation in which real checks fail, alert, bounce and recover."

    def services(self, bind: str, presence: Presence) -> list[Service]:
        password = secrets.token_urlsafe(9)
        membership = add_member(NewMember(email=EMAIL, team="demo", role=Role.ADMIN, staff=True), password)
        self.stdout.write(f"Sign in as {EMAIL} with the password {password}")
        self.stdout.write("The story repeats every two minutes. Ctrl-C ends it and deletes its data.")
        return [*super().services(bind, presence), DemoService(create_token(membership, NewToken(name="Demo")))]
