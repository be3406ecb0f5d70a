"""Runs a command under a seccomp profile in Docker's format: confine.py PROFILE COMMAND..."""

import json
import os
import sys

import seccomp


def action(name, errno):
    if name == "SCMP_ACT_ERRNO":
        return seccomp.ERRNO(errno)
    return getattr(seccomp, name.removeprefix("SCMP_ACT_"))


def condition(arg):
    operator = getattr(seccomp, arg["op"].removeprefix("SCMP_CMP_"))
    return seccomp.Arg(arg["index"], operator, arg["value"], arg["valueTwo"])


with open(sys.argv[1], encoding="utf-8") as file:
    profile = json.load(file)
rules = seccomp.SyscallFilter(action(profile["defaultAction"], profile.get("defaultErrnoRet")))
for rule in profile["syscalls"]:
    conditions = [condition(arg) for arg in rule.get("args", [])]
    for name in rule["names"]:
        # Like container runtimes and systemd, skip the names that libseccomp does not know.
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) != -1:
            rules.add_rule(action(rule["action"], rule.get("errnoRet")), name, *conditions)
rules.load()
os.execv(sys.argv[2], sys.argv[2:])
