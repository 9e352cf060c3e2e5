"""protobuf: shared libraries, static ones from the same position-independent objects, and protoc."""

from __future__ import annotations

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


def build(shop: Workshop) -> None:
    source, objects, libraries = shop.unpack(), shop.work / "objects", f"{shop.package.path}/lib"
    settings = {
        "CMAKE_INSTALL_PREFIX": shop.package.path,
        "CMAKE_INSTALL_LIBDIR": "lib",
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_CXX_FLAGS_RELEASE": "-O2 -DNDEBUG",
        "CMAKE_POSITION_INDEPENDENT_CODE": "ON",
        "CMAKE_IGNORE_PATH": "/usr/local/include;/usr/local/lib",
        "protobuf_BUILD_SHARED_LIBS": "ON",
        "protobuf_BUILD_TESTS": "OFF",
    }
    shop.step("configuring")
    project = source if (source / "CMakeLists.txt").exists() else source / "cmake"  # it moved in 3.21
    shop.run("cmake", "-S", project, "-B", objects, *(f"-D{name}={value}" for name, value in settings.items()))
    shop.step("compiling")
    shop.run("cmake", "--build", objects)
    shop.run("cmake", "--build", objects, "--target", "install", env={"DESTDIR": str(shop.destdir)})
    for name in ("libprotobuf", "libprotobuf-lite", "libprotoc"):
        shop.run("ar", "qcsD", shop.stage / f"lib/{name}.a", *sorted(objects.glob(f"CMakeFiles/{name}.dir/**/*.o")))
    for file in dynamic_files(shop.stage):
        shop.set_rpath(file, libraries)
    for file in shop.stage.glob("lib/pkgconfig/*.pc"):
        file.write_text(file.read_text().replace("Libs: ", f"Libs: -Wl,--disable-new-dtags,-rpath,{libraries} "))
    _prove(shop)


def _prove(shop: Workshop) -> None:
    shop.step("proving that it is position-independent and works")
    for name, text in (("sample.proto", _SCHEMA), ("round_trip.cc", _ROUND_TRIP), ("main.cc", _MAIN)):
        (shop.work / name).write_text(text)
    staged = {"LD_LIBRARY_PATH": f"{shop.stage}/lib:{shop.work}"}
    shop.run(shop.stage / "bin/protoc", "--cpp_out=.", "sample.proto", env=staged)
    shop.run("g++", "-c", "-fPIC", f"-I{shop.stage}/include", "sample.pb.cc", "round_trip.cc", "main.cc")
    # The linker refuses this if a single object was compiled without -fPIC.
    whole = ["-Wl,--whole-archive", f"{shop.stage}/lib/libprotobuf.a", "-Wl,--no-whole-archive", "-lz", "-pthread"]
    shop.run("g++", "-shared", "-Wl,-z,text,-z,defs", "-o", "libwhole.so", "sample.pb.o", "round_trip.o", *whole)
    shop.run("g++", "-o", "static", "main.o", "-L.", "-lwhole")
    shop.run("g++", "-o", "shared", "main.o", "sample.pb.o", "round_trip.o", shop.stage / "lib/libprotobuf.so")
    for program in ("./static", "./shared"):
        shop.run(program, env=staged)
