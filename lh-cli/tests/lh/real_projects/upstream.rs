//! The projects that `scripts/real/projects.sh` fetches, and the bug that is planted in each.

/// A third party's project.
pub(super) struct Upstream {
    /// Its folder in the script's cache.
    pub(super) name: &'static str,
    /// Its `.gitignore`, for a release that leaves that out.
    pub(super) ignored: &'static str,
    /// What a developer runs once, after cloning it.
    pub(super) install: &'static str,
    pub(super) test: &'static str,
    /// What `test` leaves in the workspace.
    pub(super) output: &'static str,
    pub(super) protected: &'static str,
    pub(super) bug: Bug,
}

/// `right` and `wrong` differ in length, since Python takes a file of the same size and second
/// to be unchanged.
pub(super) struct Bug {
    pub(super) file: &'static str,
    pub(super) right: &'static str,
    pub(super) wrong: &'static str,
    /// What the tests print when they fail on it.
    pub(super) symptom: &'static str,
}

const PYTHON_IGNORED: &str = "*.egg-info\n*.pyc\n.coverage\n.pytest_cache/\n.venv/\nbuild/\n";

pub(super) const PYTEST: Upstream = Upstream {
    name: "cachetools",
    ignored: PYTHON_IGNORED,
    install: "python3 -m venv .venv && .venv/bin/pip install --editable . pytest pytest-cov",
    test: ".venv/bin/pytest --cov",
    output: ".coverage .pytest_cache src/*/__pycache__ tests/__pycache__",
    protected: "tests/**",
    bug: Bug {
        file: "src/cachetools/keys.py",
        right: "key += tuple(type(v) for v in args)",
        wrong: "key += tuple(type(v) for v in args[1:])",
        symptom: "FAILED tests/test_cached.py",
    },
};

pub(super) const UV: Upstream = Upstream {
    name: "itsdangerous",
    ignored: PYTHON_IGNORED,
    install: "uv add --dev pytest freezegun",
    test: "uv run pytest",
    output: ".pytest_cache src/*/__pycache__ tests/*/__pycache__",
    protected: "tests/**",
    bug: Bug {
        file: "src/itsdangerous/timed.py",
        right: "if age > max_age:",
        wrong: "if age > max_age * 60:",
        symptom: "DID NOT RAISE",
    },
};

pub(super) const VITEST: Upstream = Upstream {
    name: "sanitize-url",
    ignored: "node_modules\ndist\ncoverage\n",
    install: "",
    test: "npx tsc && npx vitest run",
    output: "dist node_modules/.vite*",
    protected: "*.test.ts",
    bug: Bug {
        file: "src/index.ts",
        right: "urlSchemeParseResults[0].toLowerCase().trim()",
        wrong: "urlSchemeParseResults[0].toLowerCase().slice(1)",
        symptom: "AssertionError",
    },
};

pub(super) const CARGO: Upstream = Upstream {
    name: "semver",
    ignored: "/target/\n/Cargo.lock\n",
    install: "",
    test: "cargo test",
    output: "target Cargo.lock",
    protected: "tests/**",
    bug: Bug {
        file: "src/eval.rs",
        right: "Op::LessEq => matches_exact(cmp, ver) || matches_less(cmp, ver)",
        wrong: "Op::LessEq => matches_less(cmp, ver)",
        symptom: "test result: FAILED",
    },
};

/// Its Makefile builds the test programs beside their sources, so only those are protected.
pub(super) const MAKE: Upstream = Upstream {
    name: "jsmn",
    ignored: "*.o\n/test/test_*\n",
    install: "",
    test: "make -B",
    output: "test/test_*",
    protected: "test/*.[ch]",
    bug: Bug {
        file: "jsmn.h",
        right: "JSMN_STRING, start + 1, parser->pos",
        wrong: "JSMN_STRING, start, parser->pos",
        symptom: "FAILED: test",
    },
};

/// Only `AtOptionTest` meets the bug, and it does so through `File.createTempFile`.
pub(super) const JAVAC: Upstream = Upstream {
    name: "args4j",
    ignored: "",
    install: "",
    test: "cd args4j && classes=target:src:test:/usr/share/java/junit4.jar \
        && javac -d target -cp $classes $(find src -name '*.java') test/org/kohsuke/args4j/*.java \
        && java -cp $classes org.junit.runner.JUnitCore \
        $(basename -s .java test/org/kohsuke/args4j/*Test.java | sed s/^/org.kohsuke.args4j./)",
    output: "args4j/target",
    protected: "args4j/test/**",
    bug: Bug {
        file: "args4j/src/org/kohsuke/args4j/CmdLineParser.java",
        right: "result.addAll(readAllLines(file));",
        wrong: "readAllLines(file);",
        symptom: "(org.kohsuke.args4j.AtOptionTest)",
    },
};
