"""Scans written by hand, for the policy."""

from plugins.module_utils._scan.model import Copy, Part, Scan
from plugins.plugin_utils._purge.policy import decide_fleet


def package(name, *needs, owner="dpkg", soname=None, **more):
    """Each need is a package's name, or several joined by |."""
    libraries = {f"/usr/lib/{soname}": soname} if soname else {}
    requires = [need.split("|") for need in needs]
    return Part(name, name, owner, **{"paths": list(libraries), "libraries": libraries, "requires": requires, **more})


def folder(path, **more):
    libraries = {f"{path}/lib/libmpi.so.40": "libmpi.so.40"}
    return Part(path, "the whole folder", "nobody", paths=[path], libraries=libraries, identities={path: "1"}, **more)


def program(path, *needs, **more):
    return Part(path, path, "program", paths=[path], requires=[[need] for need in needs], **more)


def copy(*parts, kind="openmpi", **more):
    prefix = parts[0].paths[0] if parts[0].owner == "nobody" else "/usr"
    return Copy(kind, "", "4.1.4", parts[0].owner, prefix, [], list(parts), **more)


def debian_open_mpi(**library):
    return copy(
        package("libopenmpi3", soname="libmpi.so.40", **library),
        package("openmpi-bin", "libopenmpi3"),
        package("libopenmpi-dev", "libopenmpi3", "openmpi-bin"),
    )


def scan(*copies, dependents=(), aliases=None):
    return Scan(list(copies), list(dependents), aliases or {}, {}, []).to_dict()


def going(plan):
    return {name for removal in plan.removals for name in removal.packages or removal.paths}


def decide(found, policy):
    return decide_fleet({"": found}, {"": policy})[""]
