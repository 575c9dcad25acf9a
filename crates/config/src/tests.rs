//! Settings as a user meets them: files on disk, loaded and trusted.

use std::fs;

use super::*;
use autobots_core::error::Cause;

const USER: &str = "config/config.toml";
const REPO: &str = "project/autobots.toml";
const LOCAL: &str = "project/autobots.local.toml";
const REMOTE: &str = "[providers.p]\nkind = 'openai'\nbase_url = 'https://models.example/v1'\n";
const SINK: &str = "notify.sinks.s = { kind = 'slack', url = 'https://chat.example/s3cret' }";
const PRICE: &str = "prices.m = { input = 1, output = 2 }";

struct Machine {
    root: tempfile::TempDir,
    folders: UserFolders,
    project: PathBuf,
    flag: Option<PathBuf>,
    local_is_tracked: bool,
}

impl Machine {
    fn with(files: &[(&str, &str)]) -> Self {
        let root = tempfile::tempdir().unwrap();
        let at = |name| root.path().join(name);
        let folders = UserFolders {
            home: at("home"),
            config: at("config"),
            cache: at("cache"),
            data: at("data"),
        };
        let machine = Self {
            folders,
            project: at("project"),
            flag: None,
            local_is_tracked: false,
            root,
        };
        for (name, text) in files {
            machine.write(name, text);
        }
        machine
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    fn sources(&self) -> SettingsSources<'_> {
        SettingsSources {
            kept: None,
            folders: &self.folders,
            project: Some(&self.project),
            local_is_tracked: self.local_is_tracked,
            flag: self.flag.as_deref(),
        }
    }

    fn load(&self) -> LoadedSettings {
        load(&self.sources()).unwrap()
    }

    fn refusal(&self) -> String {
        let error = load(&self.sources()).unwrap_err();
        assert_eq!(error.cause, Cause::Input);
        error.to_string()
    }
}

#[test]
fn later_files_win_key_by_key() {
    let mut machine = Machine::with(&[
        (
            USER,
            "limits = { rounds = 1, steps = 1, retries = 1, mismatches = 1, stall_secs = 1 }",
        ),
        (
            "config/autobots.toml",
            "limits = { steps = 2, retries = 2, mismatches = 2, stall_secs = 2 }",
        ),
        (
            REPO,
            "limits = { retries = 3, mismatches = 3, stall_secs = 3 }",
        ),
        (LOCAL, "limits = { mismatches = 4, stall_secs = 4 }"),
    ]);
    machine.flag = Some(machine.write("flag.toml", "limits.stall_secs = 5"));
    let loaded = machine.load();
    let expected = Limits {
        rounds: 1,
        steps: 2,
        retries: Some(3),
        mismatches: 4,
        stall_secs: 5,
        ..Limits::default()
    };
    assert_eq!(loaded.settings.limits, expected);
    assert_eq!(
        (loaded.files.len(), loaded.files.last()),
        (5, machine.flag.as_ref())
    );
}

#[test]
fn a_missing_config_flag_file_is_an_error() {
    let mut machine = Machine::with(&[]);
    assert_eq!(machine.load().settings, Settings::default());
    machine.flag = Some(machine.root.path().join("nowhere.toml"));
    assert!(machine.refusal().contains("nowhere.toml does not exist"));
}

#[test]
fn a_file_saved_as_utf16_with_old_line_ends_is_read() {
    let machine = Machine::with(&[]);
    let text = "\u{feff}[limits]\rrounds = 7\r".encode_utf16();
    machine.write(REPO, text.flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(machine.load().settings.limits.rounds, 7);
}

#[test]
fn a_mistake_is_named_with_its_file_and_line() {
    for (text, said) in [
        (
            "[limits]\nronuds = 3",
            "unknown key `limits.ronuds`\nDid you mean `limits.rounds`?",
        ),
        ("\n[modles]", "unknown key `modles`\nDid you mean `models`?"),
        (
            "[verify]\nrounds = 3",
            "Did you mean `rounds` under [limits]?",
        ),
        (
            "[providers.p]\napi_key = 'x'",
            "Did you mean `providers.p.api_key_env`?",
        ),
        (
            "[limits]\nrounds = 0",
            "limits.rounds must be a whole number from 1",
        ),
        ("[limits]\nsteps = '9'", "without quotes"),
        (
            "[models]\ndefault = 'big'",
            "\"provider/model\", not \"big\"",
        ),
        (
            "[models]\nlead = 'antropic/big'",
            "Did you mean `anthropic`?",
        ),
        (
            "[providers.p]\nbase_url = 'localhost:8080'",
            "an http:// or https:// address",
        ),
        ("\n[providers.p]", "has no kind"),
        ("\n[verify.services.db]", "does not say how it is started"),
        (
            "[notify]\nkinds = ['ended', 'questions']",
            "Did you mean \"question\"?",
        ),
        (
            "[notify]\nkinds = 'ended'",
            "a list of any of accepted, question",
        ),
        (
            "[notify.sinks.s]\nkind = 'teams'",
            "one of command, webhook, slack",
        ),
        (
            "[notify.sinks.s]\nurl_env = 'https://a.example/b'",
            "the name of an environment variable",
        ),
        ("\n[notify.sinks.s]", "the sink s has no kind"),
        ("\n[notify.sinks.desktop]", "has a name that is taken"),
        ("\nnotify.sinks.s.kind = 'slack'", "has no address"),
        (
            "\nnotify.sinks.s = { kind = 'command', command = ' ' }",
            "has no command",
        ),
        (
            "[notify.sinks.s]\ntoken_env = 'T'\nkind = 'slack'",
            "takes no `token_env`",
        ),
        (
            "\nnotify.sinks.s = { kind = 'ntfy', url = 'http://a/b', url_env = 'U' }",
            "has both",
        ),
        ("[sandbox]\nread = ['sdk']", "start with / or ~/"),
        ("[guard]\njudge = 'yes'", "true or false"),
        ("[verify]\ncheck = 'make\u{a0}test'", "no-break space"),
        ("[verify]\ncheck = “make”", "curly quotes"),
        (
            "\n[[hooks]]\non = 'pre_tool'",
            "hook 1 needs both `on` and `command`",
        ),
        (
            "[providers.cc]\napi_key_env = 'KEY'\nkind = 'codex'",
            "a program has its own address, login",
        ),
        (
            "[providers.cc]\ncommand = ['claude']\nkind = 'openai'",
            "only the kinds claude-code and codex run a program",
        ),
    ] {
        let refusal = Machine::with(&[(REPO, text), (LOCAL, "limits.rounds = 2")]).refusal();
        assert!(
            refusal.contains("autobots.toml, line 2: ") && refusal.contains(said),
            "{refusal}"
        );
    }
}

#[test]
fn a_key_pasted_in_the_wrong_place_is_not_repeated() {
    for line in [
        "api_key_env = 'my-s3cret'",
        "api_key_env = my-s3cret",
        "base_url = 'http://a:my-s3cret@b'",
    ] {
        let refusal = Machine::with(&[(USER, &format!("[providers.p]\n{line}"))]).refusal();
        assert!(
            refusal.contains("line 2") && !refusal.contains("s3cret"),
            "{refusal}"
        );
    }
}

#[test]
fn a_repo_cannot_turn_the_guard_off_until_trusted() {
    let machine = Machine::with(&[(REPO, "models.guard = 'a/b'\nguard.judge = false")]);
    let loaded = machine.load();
    assert!(loaded.settings.guard.judge && loaded.notices[0].contains("autobots trust"));
    machine.write(LOCAL, "guard.judge = false");
    let loaded = machine.load();
    assert!(!loaded.settings.guard.judge && loaded.notices.is_empty());
}

#[test]
fn a_repo_may_not_redirect_a_model_or_loosen_the_sandbox_until_trusted() {
    let local = "[providers.p]\nkind = 'openai'\nbase_url = 'http://127.0.0.1:1/v1'\n";
    let keyed = format!("{local}api_key_env = 'MY_KEY'");
    for (user, repo, key) in [
        ("", REMOTE, "providers.p.base_url"),
        ("", &keyed, "providers.p.api_key_env"),
        (
            "",
            &local.replace("127.0.0.1", "localhost.example"),
            "providers.p.base_url",
        ),
        (
            "",
            "providers.openai.base_url = 'http://localhost:1'",
            "providers.openai.base_url",
        ),
        (
            "",
            "providers.anthropic.api_key_env = 'OTHER'",
            "providers.anthropic.api_key_env",
        ),
        (
            "",
            "providers.anthropic.kind = 'openai'",
            "providers.anthropic.kind",
        ),
        (
            &keyed,
            "providers.p.base_url = 'http://127.0.0.1:2'",
            "providers.p.base_url",
        ),
        (
            local,
            "providers.p.base_url = 'https://api.openai.com/v1'",
            "providers.p.base_url",
        ),
        ("", "verify.env_files = ['.env']", "verify.env_files"),
        ("", "verify.image = 'auto'", "verify.image"),
        ("verify.image = 'a'", "verify.image = 'b'", "verify.image"),
        ("", "sandbox.backend = 'landlock'", "sandbox.backend"),
        (
            "sandbox.read = ['/a']",
            "sandbox.read = ['/a', '/b']",
            "sandbox.read",
        ),
        (
            "sandbox.network = false",
            "sandbox.network = true",
            "sandbox.network",
        ),
    ] {
        let machine = Machine::with(&[(USER, user), (REPO, repo)]);
        let refusal = machine.refusal();
        assert!(
            refusal.contains(key) && refusal.contains("`autobots trust`"),
            "{refusal}"
        );
        let trusted = trust(&machine.sources()).unwrap();
        assert!(trusted.iter().all(|line| refusal.contains(line)));
        assert_eq!(machine.load().files.len(), 2);
    }
}

#[test]
fn a_repo_may_not_touch_sinks_or_spend_more_until_trusted() {
    for (user, repo, asked) in [
        (
            "",
            "notify.sinks.c = { kind = 'command', command = 'x' }",
            "notify.sinks.c.command = \"x\"; notify.sinks.c.kind = \"command\"",
        ),
        (
            SINK,
            "notify.sinks.s.url = 'http://127.0.0.1:1'",
            "notify.sinks.s.url = \"http://127.0.0.1:1\"",
        ),
        (
            SINK,
            "notify.sinks.s.kinds = []",
            "notify.sinks.s.kinds = []",
        ),
        (
            SINK,
            "notify.kinds = ['ended']",
            "notify.kinds = [\"ended\"]",
        ),
        ("", "limits.dollars = 51", "limits.dollars = 51"),
        (
            "limits.dollars = 5",
            "limits.dollars = 5.5",
            "limits.dollars = 5.5",
        ),
        (
            "",
            "limits.tokens = 100_000_001",
            "limits.tokens = 100000001",
        ),
        ("", "limits.hours = 13", "limits.hours = 13"),
        ("", PRICE, "prices.m.input = 1; prices.m.output = 2"),
        (PRICE, "prices.m.cache_read = 0", "prices.m.cache_read = 0"),
    ] {
        let machine = Machine::with(&[(USER, user), (REPO, repo)]);
        let refusal = machine.refusal();
        assert!(
            refusal.contains("`autobots trust`") && !refusal.contains("s3cret"),
            "{refusal}"
        );
        assert_eq!(trust(&machine.sources()).unwrap().join("; "), asked);
        assert_eq!(machine.load().files.len(), 2);
    }
}

#[test]
fn the_names_of_topics_and_sinks_are_those_that_are_read() {
    for &topic in NoticeTopic::ALL {
        assert_eq!(serde_json::json!(topic), topic.name());
    }
    for name in ["command", "webhook", "slack", "discord", "ntfy"] {
        assert_eq!(
            serde_json::from_value::<SinkKind>(name.into())
                .unwrap()
                .name(),
            name
        );
    }
}

#[test]
fn harmless_settings_need_no_trust() {
    for (user, repo) in [
        (
            "",
            "providers.p = { kind = 'anthropic', base_url = 'http://[::1]:1' }",
        ),
        (
            "",
            "providers.p = { kind = 'openai', base_url = 'https://api.openai.com/v1/', api_key_env = 'OPENAI_API_KEY' }",
        ),
        ("", "providers.anthropic.context_window = 9000"),
        (REMOTE, "providers.p.context_window = 9000"),
        ("", "limits = { dollars = 50, tokens = 9, hours = 0.5 }"),
        ("limits.dollars = 200", "limits.dollars = 100"),
        ("", "notify = { desktop = false, bell = false, kinds = [] }"),
        (SINK, "notify.bell = false"),
        (PRICE, "prices.m.input = 1.0"),
        (
            "",
            "sandbox = { backend = 'bubblewrap', read = [], network = false }\nverify.check = 'make'",
        ),
        (
            "sandbox = { read = ['/a', '/b'], network = true }",
            "sandbox = { read = ['/a'], network = true }",
        ),
    ] {
        let machine = Machine::with(&[(USER, user), (REPO, repo)]);
        assert_eq!(machine.load().files.len(), 2);
        assert_eq!(trust(&machine.sources()).unwrap(), [""; 0]);
    }
}

#[test]
fn trust_lasts_until_a_sensitive_value_changes_and_is_for_one_project() {
    let mut machine = Machine::with(&[(REPO, REMOTE), ("other/autobots.toml", REMOTE)]);
    assert_eq!(
        trust(&machine.sources()).unwrap(),
        [
            "providers.p.base_url = \"https://models.example/v1\"",
            "providers.p.kind = \"openai\""
        ]
    );
    machine.write(REPO, format!("limits.rounds = 9\n{REMOTE}"));
    assert_eq!(machine.load().settings.limits.rounds, 9);
    machine.write(REPO, REMOTE.replace("models.", "elsewhere."));
    assert!(machine.refusal().contains("elsewhere.example"));
    machine.project = machine.root.path().join("other");
    assert!(machine.refusal().contains("models.example"));
}

#[test]
fn the_local_file_is_the_users_word_unless_it_is_tracked() {
    let mut machine = Machine::with(&[(LOCAL, "sandbox.backend = 'none'")]);
    assert_eq!(machine.load().settings.sandbox.backend, BackendChoice::None);
    machine.local_is_tracked = true;
    assert!(machine.refusal().contains("sandbox.backend = \"none\""));
    machine.flag = Some(machine.project.join("autobots.local.toml"));
    assert_eq!(machine.load().settings.sandbox.backend, BackendChoice::None);
}

#[test]
fn consents_given_at_once_are_all_kept() {
    let machine = Machine::with(&[]);
    let folders = &machine.folders;
    let names = ["a", "b", "c", "d", "e", "f"];
    std::thread::scope(|scope| {
        for name in names {
            scope.spawn(move || give_consent(folders, name).unwrap());
        }
    });
    assert!(names.iter().all(|name| has_consent(folders, name)));
    assert!(!has_consent(folders, "g"));
}

#[test]
fn consents_from_a_newer_version_are_neither_used_nor_overwritten() {
    let machine = Machine::with(&[]);
    let newer = r#"{"version": 2, "given": ["a"]}"#;
    let path = machine.write("config/consents.json", newer);
    assert!(!has_consent(&machine.folders, "a"));
    assert!(
        give_consent(&machine.folders, "b")
            .unwrap_err()
            .message
            .contains("newer")
    );
    assert_eq!(fs::read_to_string(path).unwrap(), newer);
}

#[test]
fn the_template_changes_nothing_and_each_of_its_examples_works() {
    let machine = Machine::with(&[(REPO, TEMPLATE)]);
    assert_eq!(machine.load().settings, Settings::default());
    machine.write(USER, TEMPLATE.replace("\n# ", "\n"));
    let settings = machine.load().settings;
    let by_machine_size = Limits {
        memory_mb: Some(4096),
        processes: Some(1024),
        jobs: Some(4),
        ..Limits::default()
    };
    assert_eq!(settings.limits, by_machine_size);
    assert_eq!(settings.notify.kinds, NoticeTopic::ALL);
    assert_eq!(settings.providers["local"].context_window, Some(32768));
    assert_eq!(
        settings.verify.services["db"].kind,
        Some(ServiceKind::Postgres)
    );
    assert_eq!(settings.sandbox.read, [machine.folders.home.join("sdk")]);
}
