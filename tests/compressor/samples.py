"""Invented output in the formats of common tools, each with the lines that a reader must be shown."""


def _many(template, count=400):
    return "".join(template.format(n=n, m=n % 60) + "\n" for n in range(count))


def _sample(*parts):
    """Parts are text; a tuple holds one line that must survive."""
    text = "".join(part[0] + "\n" if isinstance(part, tuple) else part for part in parts)
    return text, [part[0] for part in parts if isinstance(part, tuple)]


SAMPLES = {
    "pytest": _sample(
        "===== test session starts =====\ncollected 801 items\n\n",
        _many("tests/test_cart.py::test_error_path_{n} \x1b[32mPASSED\x1b[0m [ {m}%]"),
        "tests/test_tax.py::test_rounding FAILED [ 50%]\n",
        _many("tests/test_user.py::test_login[{n}] PASSED [ {m}%]"),
        "===== FAILURES =====\n",
        ("_____ test_rounding _____",),
        "\n    def test_rounding():\n",
        (">       assert tax(10) == 2",),
        ("E       assert 1 == 2",),
        "\n",
        ("tests/test_tax.py:9: AssertionError",),
        ("===== 1 failed, 800 passed in 3.21s =====",),
    ),
    "jest": _sample(
        _many("PASS src/widgets/w{n}.test.ts"),
        "FAIL src/cart.test.ts\n",
        ("  ● cart › adds a coupon",),
        "\n    expect(received).toBe(expected)\n\n",
        ("    Expected: 90",),
        ("    Received: 100",),
        "\n",
        ("      at Object.<anonymous> (src/cart.test.ts:14:22)",),
        _many("PASS src/pages/p{n}.test.ts"),
        ("Tests:       1 failed, 800 passed, 801 total",),
        "Snapshots:   0 total\nTime:        9.1 s\n",
        ("Ran all test suites.",),
    ),
    "go test": _sample(
        _many("=== RUN   TestParse{n}\n--- PASS: TestParse{n} (0.00s)"),
        "=== RUN   TestRetry\n",
        ("    retry_test.go:41: got 2 attempts, want 3",),
        ("--- FAIL: TestRetry (0.01s)",),
        _many("=== RUN   TestEmit{n}\n--- PASS: TestEmit{n} (0.00s)"),
        ("FAIL\texample.com/queue\t0.412s",),
    ),
    "cargo": _sample(
        _many("   Compiling crate{n} v0.{m}.1"),
        _many("warning: unused variable: `v{n}`\n --> src/gen.rs:{n}:9\n  |\n", 50),
        ("error[E0308]: mismatched types",),
        (" --> src/main.rs:4:18",),
        "  |\n",
        ('4 |     let n: u32 = "7";',),
        "  |            ---   ^^^ expected `u32`, found `&str`\n\n",
        _many("   Compiling other{n} v1.{m}.0"),
        ("error: could not compile `shop` due to 1 previous error",),
    ),
    "tsc": _sample(
        _many("src/m{n}.ts({n},5): error TS2322: Type 'string' is not assignable to type 'number'."),
        ("src/app.ts(3,20): error TS2307: Cannot find module './routes'.",),
        _many("src/n{n}.ts({n},5): error TS2322: Type 'string' is not assignable to type 'number'."),
        ("Found 801 errors in 801 files.",),
    ),
    "docker build": _sample(
        _many("#5 {m}.1 Get:{n} http://mirror.example/debian stable/main lib{n} [{n} kB]"),
        _many("a1b2: Downloading [=====>      ] {n}MB/400MB"),
        ("#7 2.31 E: Unable to locate package libfoo-dev",),
        ('#7 ERROR: process "/bin/sh -c apt-get install libfoo-dev" did not complete successfully: exit code: 100',),
    ),
    "server log": _sample(
        _many("2031-04-02 10:{m:02}:07 INFO request id={n} served in {m}ms"),
        ("2031-04-02 10:59:08 INFO leadership moved to the standby",),
        _many(
            "2031-04-02 11:{m:02}:07 ERROR cache unreachable\n2031-04-02 11:{m:02}:08 INFO request id={n} served in 3ms"
        ),
        "Traceback (most recent call last):\n",
        ('  File "app/pay.py", line 88, in charge',),
        "    total = cart['sum']\n",
        ("KeyError: 'sum'",),
        _many("2031-04-02 12:{m:02}:07 INFO request id={n} served in {m}ms"),
    ),
    "java": _sample(
        _many("12:00:{m:02} [main] DEBUG pool - lease {n}"),
        ("java.lang.IllegalStateException: no session",),
        ("\tat shop.Orders.save(Orders.java:52)",),
        _many("\tat framework.Filter{n}.run(Filter{n}.java:{n})", 120),
        ("Caused by: java.net.SocketException: Broken pipe",),
        ("\tat shop.Db.write(Db.java:17)",),
        _many("12:01:{m:02} [main] DEBUG pool - lease {n}"),
    ),
    "chinese log": _sample(
        _many("09:00:{m:02} 信息 已处理订单{n}，耗时{m}毫秒"),
        ("09:01:00 支付网关连接失败：证书已过期",),
        _many("09:02:{m:02} 信息 已处理订单{n}，耗时{m}毫秒"),
        ("09:03:00 信息 已切换到备用数据库",),
        _many("09:04:{m:02} 信息 已处理订单{n}，耗时{m}毫秒"),
    ),
    "gradle": _sample(
        _many("> Task :lib{n}:compileJava UP-TO-DATE\nCartTest > adds{n}() PASSED"),
        ("CartTest > appliesCoupon() FAILED",),
        ("    org.opentest4j.AssertionFailedError: expected: <90> but was: <100>",),
        "        at app//org.junit.jupiter.api.AssertionUtils.fail(AssertionUtils.java:55)\n",
        ("        at app//shop.CartTest.appliesCoupon(CartTest.java:31)",),
        _many("CartTest > removes{n}() PASSED"),
        ("801 tests completed, 1 failed",),
        ("BUILD FAILED in 41s",),
    ),
    "dotnet": _sample(
        _many("  Passed Shop.Tests.Cart.Adds{n} [{m} ms]"),
        ("  Failed Shop.Tests.Cart.AppliesCoupon [12 ms]",),
        "  Error Message:\n",
        ("   Assert.Equal() Failure",),
        ("Expected: 90",),
        ("Actual:   100",),
        "  Stack Trace:\n",
        ("     at Shop.Tests.Cart.AppliesCoupon() in C:\\src\\CartTests.cs:line 31",),
        _many("  Passed Shop.Tests.Cart.Removes{n} [{m} ms]"),
        ("Failed!  - Failed:     1, Passed:   800, Skipped:     0, Total:   801",),
    ),
    "linter without severities": _sample(
        _many('[lint] level=info msg="loaded package {n}"'),
        ("[lint] store/db.go:98:3: return value of `rows.Close` is not checked (errcheck)",),
        "[lint] \trows.Close()\n[lint] \t^\n",
        _many('[lint] level=info msg="released package {n}"'),
    ),
    "json lines": _sample(
        _many('{{"level":"info","job":{n},"msg":"done"}}'),
        ('{"level":"error","job":7,"msg":"disk quota reached"}',),
        _many('{{"level":"info","job":{n},"msg":"done"}}'),
    ),
}
