"""Reports to analyze: recordings made on an H100, and simulated programs of a known shape."""

import json
import subprocess
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from harness import BUILD, unpacked, warpglass

US = 1000
MS = 1000 * US


def recording(name):
    return unpacked(f"analysis/{name}.warpglass.xz")


def analysis(report, *arguments):
    return json.loads(warpglass("analyze", "--format", "json", *arguments, report).stdout)


def limit_for(report, stretches):
    """The option that reads the report in about so many stretches."""
    tables = ("api_calls", "ranges", "kernels", "memory_ops")
    total = " + ".join(f"(SELECT count(*) FROM stored.{table})" for table in tables)
    (row,) = json.loads(warpglass("query", "-f", "json", report, f"SELECT {total} AS n").stdout)
    return "--analysis-limit", 2 * row["n"] // stretches + 2


def rules(found):
    return [finding["rule"] for finding in found["findings"]]


def literal(value):
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else str(value)


class Program:
    """One thread and one stream. As an import, its report has no profiler cost to take out."""

    CALL_NS = 5 * US

    def __init__(self, command="./app"):
        self.tables = defaultdict(list)
        self.ids = {}
        self.now = self.gpu_idle = 0
        self.command = command
        self.add("processes", id=1, run_id=1, pid=100, command=command)
        self.add("threads", id=1, process_id=1, tid=100)
        self.add("devices", run_id=1, id=0, name="Test GPU", compute_major=9, sm_count=100)
        self.add("streams", id=1, process_id=1, device=0, context=1, stream=7, kind="default")

    def add(self, table, **row):
        self.tables[table].append(row)

    def intern(self, table, **row):
        key = (table, *row.values())
        if key not in self.ids:
            self.ids[key] = len(self.ids) + 1
            self.add(table, id=self.ids[key], **row)
        return self.ids[key]

    def stack(self, function, file="/home/user/app.cpp", line=1):
        is_new = ("frames", function, "app", file, line) not in self.ids
        frame = self.intern("frames", function=function, module="app", file=file, line=line)
        if is_new:
            self.add("stack_frames", stack_id=frame, depth=0, frame_id=frame)
        return frame

    def stack_beneath(self, outer, function, file):
        """The stack `outer`, which has one frame, with one more inside it."""
        stack = self.stack(function, file)
        self.add("stack_frames", stack_id=stack, depth=1, frame_id=outer)
        return stack

    def call(self, name, category, ns=CALL_NS, domain="cuda", stack=None, result=0):
        call = len(self.tables["api_calls"]) + 1
        name_id = self.intern("call_names", domain=domain, name=name, category=category)
        where = {"thread_id": 1, "name_id": name_id, "stack_id": stack, "result": result}
        self.add("api_calls", id=call, start_ns=self.now, duration_ns=ns, **where)
        self.now += ns or 0
        return call

    def run_on_gpu(self, table, call, ns, **row):
        start = max(self.now + 3 * US, self.gpu_idle + US)
        self.gpu_idle = start + ns
        row = {"id": call, "stream_id": 1, "api_call_id": call} | row
        self.add(table, start_ns=start, duration_ns=ns, **row)

    def config(self, name):
        names = {"name": f"void {name}(float*)", "short_name": name, "mangled_name": f"_Z{name}"}
        function = self.intern("kernel_functions", **names)
        shape = {f"{part}_{axis}": 1 for part in ("grid", "block") for axis in "xyz"}
        return self.intern("launch_configs", function_id=function, **shape)

    def launch(self, ns, name="scale", call_ns=CALL_NS, stack=None):
        call = self.call("cudaLaunchKernel", "launch", call_ns, stack=stack)
        self.run_on_gpu("kernels", call, ns, config_id=self.config(name))

    def launch_graph(self, ns, nodes):
        call = self.call("cudaGraphLaunch", "launch")
        for node in range(nodes):
            self.run_on_gpu(
                "kernels", call, ns, id=call << 20 | node, config_id=self.config("node")
            )

    def upload(self, ns, size, memory="Pinned"):
        sort = {"kind": "Host-to-Device", "source_memory": memory, "target_memory": "Device"}
        self.run_on_gpu("memory_ops", self.call("cudaMemcpyAsync", "copy"), ns, bytes=size, **sort)

    def read_back(self):
        sort = {"kind": "Device-to-Host", "source_memory": "Device", "target_memory": "Pinned"}
        self.run_on_gpu("memory_ops", self.call("cudaMemcpyAsync", "copy"), US, bytes=4, **sort)
        self.wait()

    def wait(self):
        ns = max(self.CALL_NS, self.gpu_idle + 3 * US - self.now)
        self.call("cudaDeviceSynchronize", "device-wait", ns)

    def compute(self, ns, stack=None):
        for time in range((self.now // MS + 1) * MS, self.now + ns if stack else 0, MS):
            self.add("cpu_samples", time_ns=time, thread_id=1, stack_id=stack)
        self.now += ns

    @contextmanager
    def range(self, name, domain=""):
        start = self.now
        yield
        label = self.intern("range_labels", domain=domain, name=name, style="PushPop")
        times = {"start_ns": start, "duration_ns": self.now - start}
        self.add(
            "ranges",
            id=len(self.tables["ranges"]) + 1,
            thread_id=1,
            label_id=label,
            depth=0,
            **times,
        )

    def save(self, name="app", cut=None, times=1):
        """With `times`, the engine repeats the calls and kernels, far faster than Python would."""
        length_ns = max(self.now, self.gpu_idle)
        run = {"id": 1, "kind": "timeline", "command": self.command, "source": "test", "cut": cut}
        self.tables["runs"] = [{**run, "duration_ns": times * length_ns}]
        statements = []
        for table, rows in self.tables.items():
            values = ",".join(f"({','.join(map(literal, row.values()))})" for row in rows)
            if rows:
                statements.append(
                    f"INSERT INTO stored.{table} ({','.join(rows[0])}) VALUES {values};"
                )
        calls = len(self.tables["api_calls"])
        moved = f"id + n * {calls} AS id, start_ns + n * {length_ns} AS start_ns"
        linked = f"{moved}, api_call_id + n * {calls} AS api_call_id"
        for table, columns in (("api_calls", moved), ("kernels", linked)) if times > 1 else ():
            statements.append(
                f"INSERT INTO stored.{table} SELECT t.* REPLACE ({columns}) "
                f"FROM stored.{table} t, range(1, {times}) r(n) ORDER BY n, t.id;"
            )
        script, report = Path(f"{name}.sql"), Path(f"{name}.warpglass")
        script.write_text("\n".join(statements))
        subprocess.run([BUILD / "bench" / "bin" / "sql_report", script, report], check=True)
        return report


def taking_turns(program, _):
    program.compute(400 * US)
    program.launch(600 * US)
    program.wait()


def loop(body, steps=30, name="app", command="./app"):
    """The report of a program that calls `body(program, step)` in a range named step."""
    program = Program(command)
    for step in range(steps):
        with program.range("step"):
            body(program, step)
    program.wait()
    return program.save(name)
