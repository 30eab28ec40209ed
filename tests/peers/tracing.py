"""Where a command and all its descendants connect or send, as the kernel sees it."""

import re

from tests.requirements import program

_CALLS = "connect,sendto,sendmsg,sendmmsg"
_ADDRESS = re.compile(r"\{sa_family=(AF_\w+), ([^}]*)\}")


def traced(output):
    """What goes before the command. With -D, the process that is started is the command's own."""
    strace = program("strace", "strace")
    return [strace, "-Df", "--seccomp-bpf", "-qq", "-s4", "-e", f"trace={_CALLS}", "-o", output]


def reached(output):
    """Each (host, port), or the path of a local socket. Asking DNS is a connection like any."""
    places = set()
    for family, fields in _ADDRESS.findall(output.read_text()):
        text, port = re.search(r'"(.*?)"', fields), re.search(r"htons\((\d+)\)", fields)
        # glibc sorts addresses by connecting a datagram socket to port 0, which sends nothing.
        if port and int(port[1]):
            places.add((text[1], int(port[1])))
        elif not port and family not in ("AF_NETLINK", "AF_UNSPEC"):
            places.add(text[1] if text else family)
    return places
