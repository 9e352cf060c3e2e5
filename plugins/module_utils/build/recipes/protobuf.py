"""protobuf: shared libraries, static ones from the same position-independent objects, and protoc."""

from __future__ import annotations

import shutil

from ..workshop import Workshop, dynamic_files

_SCHEMA = 'syntax = "proto3"; message Sample { string name = 1; repeated int64 values = 2; }'
_ROUND_TRIP = """
#include "sample.pb.h"
extern "C" int round_trip() {
  Sample sent, received;
  sent.set_name("rank");
  sent.add_values(-7);
  bool parsed = received.ParseFromString(sent.SerializeAsString());
  return !(parsed && received.name() == "rank" && received.values_size() == 1 && received.values(0) == -7);
}
"""
_MAIN = 'extern "C" int round_trip(); int main() { return round_trip(); }'
_OPTIMISED = "-O2 -DNDEBUG"


def with_cmake(shop: Workshop) -> None:
    source, objects = shop.unpack(), shop.work / "objects"
    settings = {
        "CMAKE_INSTALL_PREFIX": shop.package.path,
        "CMAKE_INSTALL_LIBDIR": "lib",
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_CXX_FLAGS_RELEASE": _OPTIMISED,
        "CMAKE_POSITION_INDEPENDENT_CODE": "ON",
        "CMAKE_IGNORE_PATH": "/usr/local/include;/usr/local/lib",
        "protobuf_BUILD_SHARED_LIBS": "ON",
        "protobuf_BUILD_TESTS": "OFF",
    }
    if abseil := shop.package.uses.get("abseil"):
        # It is built with protobuf and installed beside it. Its ABI depends on the standard: this is GCC 11 to 15's.
        shutil.copytree(abseil, source / "third_party/abseil-cpp", dirs_exist_ok=True)
        settings |= {"BUILD_SHARED_LIBS": "ON", "CMAKE_CXX_STANDARD": "17", "ABSL_PROPAGATE_CXX_STD": "ON"}
    shop.step("configuring")
    project = source if (source / "CMakeLists.txt").exists() else source / "cmake"  # it moved in 3.21
    shop.run("cmake", "-S", project, "-B", objects, *(f"-D{name}={value}" for name, value in settings.items()))
    shop.step("compiling")
    shop.run("cmake", "--build", objects)
    shop.run("cmake", "--build", objects, "--target", "install", env={"DESTDIR": str(shop.destdir)})
    for name in ("libprotobuf", "libprotobuf-lite", "libprotoc"):
        shop.run("ar", "qcsD", shop.stage / f"lib/{name}.a", *sorted(objects.glob(f"CMakeFiles/{name}.dir/**/*.o")))
    _finish(shop)


def with_autotools(shop: Workshop) -> None:
    # Their comparators do not compile as C++17, which is GCC's default from 11 on.
    flags = f"CXXFLAGS={_OPTIMISED} -std=gnu++11"
    options = [f"--libdir={shop.package.path}/lib", "--with-pic", "--disable-maintainer-mode", flags]
    shop.configure_and_install(shop.unpack(), *options)
    _finish(shop)


def abseil_source(shop: Workshop) -> None:
    """The tag archives of protobuf lack this submodule."""
    shutil.copytree(shop.unpack(), shop.stage, dirs_exist_ok=True)


def _finish(shop: Workshop) -> None:
    libraries = f"{shop.package.path}/lib"
    for file in dynamic_files(shop.stage):
        shop.set_rpath(file, libraries)
    for file in shop.stage.glob("lib/pkgconfig/proto*.pc"):
        file.write_text(file.read_text().replace("Libs: ", f"Libs: -Wl,--disable-new-dtags,-rpath,{libraries} "))
    _prove(shop)


def _prove(shop: Workshop) -> None:
    shop.step("proving that it is position-independent and works")
    for name, text in (("sample.proto", _SCHEMA), ("round_trip.cc", _ROUND_TRIP), ("main.cc", _MAIN)):
        (shop.work / name).write_text(text)
    staged = {"LD_LIBRARY_PATH": f"{shop.stage}/lib:{shop.work}"}
    shop.run(shop.stage / "bin/protoc", "--cpp_out=.", "sample.proto", env=staged)
    shop.run("g++", "-c", "-fPIC", f"-I{shop.stage}/include", "sample.pb.cc", "round_trip.cc", "main.cc")
    abseil = [*sorted(shop.stage.glob("lib/libutf8_*")), *sorted(shop.stage.glob("lib/libabsl_*.so"))]
    others = [*map(str, abseil), "-lz", "-pthread"]
    # The linker refuses this if a single object was compiled without -fPIC.
    whole = ["-Wl,--whole-archive", f"{shop.stage}/lib/libprotobuf.a", "-Wl,--no-whole-archive"]
    generated = ["sample.pb.o", "round_trip.o"]
    shop.run("g++", "-shared", "-Wl,-z,text,-z,defs", "-o", "libwhole.so", *generated, *whole, *others, env=staged)
    shop.run("g++", "-o", "static", "main.o", "-L.", "-lwhole", env=staged)
    shop.run("g++", "-o", "shared", "main.o", *generated, shop.stage / "lib/libprotobuf.so", *others, env=staged)
    for program in ("./static", "./shared"):
        shop.run(program, env=staged)
