"""The page of a run that git takes. No I/O.

It is made from a fixed list of fields, none of which quotes an answer, a log or what a script printed.
"""

from prelude.report.markup import bullets, code, table, text
from prelude.report.outline import Outline

# Of the facts about a run, these are Prelude's own words.
FACTS = ("Id", "Pilot", "Model", "Started", "Took", "Isolation", "Requests", "Audit log's head")


def render(outline: Outline) -> str:
    report, say = outline.report, outline.say
    blocks = [f"# {say('Test report')}: {text(report.target)}"]
    if report.goal:
        blocks.append(f"**{outline.answer}** {say('Goal')}: {text(report.goal)}")
    blocks.append(f"**{text(outline.headline)}**")
    heads = [say(each) for each in ("Id", "Fingerprint", "Severity", "Defect", "Where", "Status")]
    for _, heading, findings in outline.groups:
        rows = (
            (each.id, each.fingerprint, say(each.severity), each.title, each.where, outline.standing(each))
            for each in findings
        )
        blocks += [f"## {heading}", table(heads, rows)]
    facts = {name: value for name, value in outline.run.items() if name in map(say, FACTS)}
    blocks += [
        f"## {say('Run')}",
        bullets(f"**{name}:** {text(value)}" for name, value in facts.items()),
        f"{say('The full report, with its evidence, is not in git')}: {code(report.files['html'])}",
    ]
    return "\n\n".join(blocks) + "\n"
