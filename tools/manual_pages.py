#!/usr/bin/env python3
"""Usage: manual_pages.py XML_FOLDER OUTPUT_FOLDER VERSION UMBRELLA_HEADER

Lays out Doxygen's XML as a manual page for each call, and treadle(3) as their index. Doxygen's own
pages are one to a header, under names such as time.h(3) that belong to libc.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, parse

FONTS = {"computeroutput": "B", "bold": "B", "ref": "B", "emphasis": "I"}


def plain(node: Element | None) -> str:
    return "" if node is None else " ".join("".join(node.itertext()).split())


def escape(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-")
    text = re.sub(r"[^\x00-\x7f]", lambda match: rf"\[u{ord(match[0]):04X}]", text)
    return re.sub(r"^[.']", r"\\&\g<0>", text)


def code_block(lines: list[str]) -> str:
    return "\n.PP\n.EX\n" + "\n".join(rf"\&{escape(line)}" for line in lines) + "\n.EE\n"


def markup(node: Element) -> str:
    """The roff for one element. Parameters and the result have sections of their own."""
    if node.tag == "parameterlist" or node.get("kind") == "return":
        return ""
    if node.tag == "programlisting":
        for space in node.iter("sp"):
            space.text = " "
        return code_block(["".join(line.itertext()) for line in node])
    if node.tag == "verbatim":
        return code_block("".join(node.itertext()).splitlines())
    if node.tag in FONTS:
        return rf"\f{FONTS[node.tag]}{escape(plain(node))}\fR"
    if node.tag == "listitem":
        return "\n.IP \\(bu 2\n" + inline(*node)
    if node.tag in ("ndash", "mdash"):
        return r"\-\-"

    def words(text: str | None) -> str:
        return escape(re.sub(r"\s+", " ", text or ""))

    body = words(node.text) + "".join(markup(child) + words(child.tail) for child in node)
    return "\n.PP\n" + body if node.tag == "para" and body.strip() else body


def prose(*nodes: Element | None) -> str:
    text = "".join(markup(node) for node in nodes if node is not None)
    return "\n".join(line.strip() for line in text.splitlines() if line.strip())


def inline(*nodes: Element | None) -> str:
    return prose(*nodes).removeprefix(".PP\n")


def comment(node: Element) -> str:
    return inline(node.find("detaileddescription"))


def summary(node: Element) -> str:
    """The first sentence."""
    return escape(re.split(r"\.(?: |$)", plain(node.find("detaileddescription/para")))[0])


def name_of(node: Element) -> str:
    return node.findtext("name") or node.findtext("compoundname") or ""


def declaration(member: Element) -> str:
    if member.get("kind") == "define":
        parameters = ", ".join(plain(parameter) for parameter in member.findall("param"))
        return f"#define {name_of(member)}" + (f"({parameters})" if parameters else "")
    kind = plain(member.find("type"))
    space = "" if kind.endswith("*") else " "
    text = f"{kind}{space}{name_of(member)}{plain(member.find('argsstring'))}"
    return re.sub(r"(?<=\w)\(\*", " (*", text)


def tagged(tag: str, text: str) -> str:
    return f".TP 7\n\\fB{escape(tag)}\\fR\n{text}".replace("\n.PP", "\n.IP").rstrip()


def describe_type(node: Element) -> str:
    parts = [f".SS {name_of(node)}", comment(node)]
    parts += [tagged(declaration(field), comment(field)) for field in node.iterfind("*/memberdef")]
    parts += [tagged(name_of(value), comment(value)) for value in node.iterfind("enumvalue")]
    return "\n".join(part for part in parts if part)


@dataclass
class Header:
    node: Element
    include: str
    library: str

    def members(self, *kinds: str) -> list[Element]:
        return [member for member in self.node.iter("memberdef") if member.get("kind") in kinds]

    def calls(self) -> list[Element]:
        members = self.members("function", "define")
        return [m for m in members if re.match("treadle_[a-z]", name_of(m)) and comment(m)]

    def constants(self) -> list[Element]:
        return [m for m in self.members("define") if m not in self.calls() and comment(m)]


def call_sections(call: Element, header: Header, types: list[Element]) -> dict[str, str]:
    prototype = declaration(call) + ("" if call.get("kind") == "define" else ";")
    if len(prototype) > 72:
        indent = " " * (prototype.index("(") + 1)
        prototype = prototype.replace(", ", ",\n" + indent)
    synopsis = [f"#include <{header.include}>", "", *prototype.splitlines()]
    parameters = [
        tagged(plain(item.find("parameternamelist")), inline(item.find("parameterdescription")))
        for item in call.iter("parameteritem")
    ]
    used = re.findall(r"\w+", prototype.replace(name_of(call) + "(", "("))
    related = [name_of(other) for other in header.calls() if other is not call]
    return {
        "NAME": rf"{name_of(call)} \- {summary(call)}",
        "LIBRARY": rf"\fBpkg\-config \-\-cflags \-\-libs {escape(header.library)}\fR",
        "SYNOPSIS": code_block(synopsis).strip().removeprefix(".PP\n"),
        "DESCRIPTION": "\n".join([comment(call), *parameters]),
        "RETURN VALUE": inline(*call.findall(".//simplesect[@kind='return']/para")),
        "TYPES": "\n".join(describe_type(node) for node in types if name_of(node) in used),
        "NOTES": comment(header.node),
        "SEE ALSO": ".ad l\n" + ",\n".join(rf"\fB{name}\fR(3)" for name in ["treadle", *related]),
    }


def index_sections(headers: list[Header]) -> dict[str, str]:
    parts = []
    for header in headers:
        parts += [f".SS <treadle/{name_of(header.node)}>", comment(header.node)]
        parts += [tagged(f"{name_of(call)}(3)", summary(call)) for call in header.calls()]
        parts += [tagged(declaration(macro), comment(macro)) for macro in header.constants()]
    return {"NAME": r"treadle \- goroutines for C", "DESCRIPTION": "\n".join(filter(None, parts))}


def main() -> None:
    xml, output, version, umbrella = sys.argv[1:]
    compounds = [
        compound
        for path in sorted(Path(xml).glob("*.xml"))
        for compound in parse(path).iterfind("compounddef")
    ]
    core = Path(umbrella).read_text()
    headers = []
    for node in compounds:
        if node.get("kind") == "file":
            path = f"treadle/{name_of(node)}"
            if f"<{path}>" in core:
                headers.append(Header(node, "treadle.h", "treadle"))
            else:
                headers.append(Header(node, path, path.removesuffix(".h").replace("/", "-")))
    types = [node for node in compounds if node.get("kind") == "struct"]
    types += [member for header in headers for member in header.members("enum", "typedef")]

    pages = {"treadle": index_sections(headers)}
    for header in headers:
        pages |= {name_of(call): call_sections(call, header, types) for call in header.calls()}

    Path(output).mkdir(exist_ok=True)
    for name, sections in pages.items():
        lines = [f'.TH {name} 3 "" "Treadle {version}" "Treadle Manual"', ".nr HY 0", ".nh"]
        lines += [f".SH {title}\n{text}" for title, text in sections.items() if text]
        Path(output, f"{name}.3").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
