"""What a tool is told of the users as whom it can test a URL. It holds no secret."""

from prelude.channel import Message
from prelude.job.inputs import state_path
from prelude.scope import Scope, Url
from prelude.signin.sign_ins import SignIns


def for_tools(scope: Scope, sign_ins: SignIns, url: Url) -> Message:
    standings = {each: sign_ins.standing(each) for each in sign_ins.users(url)}
    failed = {each: at.failure for each, at in standings.items() if at.failure and not at.has_worked}
    credentials = [
        {"name": each.name, "variable": each.variable, "header": each.header or standings[each].header}
        | ({"session": True} if each in standings else {})
        | ({"gate": True} if each.basic and scope.logins else {})
        | ({"state": state_path(each.name)} if each.name in sign_ins.states else {})
        for each in dict.fromkeys([*scope.credentials, *standings])
        if each.sends_header_to(url) or (each in standings and each not in failed)
    ]
    logins = [
        {"name": each.name, "variable": each.variable}
        | each.login.model_dump(include={"url", "user", "field", "page"})
        | {"form": not (each in standings and standings[each].has_worked) or standings[each].has_form}
        for each in scope.credentials
        # A sandbox cannot make a one-time code.
        if each.login and not each.login.totp
    ]
    return {
        "credentials": credentials,
        "logins": logins,
        "failed": {each.name: failed[each] for each in failed},
    }
