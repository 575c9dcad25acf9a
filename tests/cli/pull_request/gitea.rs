//! A real Gitea on loopback, which reaches nothing else.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::world::{Ran, World, put, require, until};

const NOBODY: u32 = 65534;
const PASSWORD: &str = "dummy-password-1";
pub const REPO: &str = "repos/owner/numbers";

pub struct Gitea {
    pub host: String,
    server: Child,
    _dir: tempfile::TempDir,
}

impl Gitea {
    /// `owner` has a private repo, to which `writer` may write and which `reader` may read.
    pub fn start() -> Self {
        require("gitea");
        require("curl");
        let dir = tempfile::tempdir().unwrap();
        let (root, is_root) = (dir.path(), nix::unistd::geteuid().is_root());
        let mut program: PathBuf = which::which("gitea").unwrap();
        // It refuses to run as root, and another user may not reach the folder that it is in.
        if is_root {
            std::fs::copy(&program, root.join("gitea")).unwrap();
            program = root.join("gitea");
        }
        let address = std::net::TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let settings = root.join("app.ini");
        put(
            &settings,
            &format!(
                "WORK_PATH = {}\n\
             [server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {}\nROOT_URL = http://{address}/\nDISABLE_SSH = true\nOFFLINE_MODE = true\nLFS_START_SERVER = true\n\
             [database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\nSQLITE_TIMEOUT = 20000\n\
             [security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2$1000$50\n\
             [picture]\nDISABLE_GRAVATAR = true\nENABLE_FEDERATED_AVATAR = false\n\
             [cron.update_checker]\nENABLED = false\n\
             [api]\nMAX_RESPONSE_ITEMS = 2\n\
             [log]\nLEVEL = Fatal\n",
                root.display(),
                address.port()
            ),
        );
        let gitea = |args: &str| {
            let mut command = Command::new(&program);
            command
                .env_clear()
                .env("HOME", root)
                .env("PATH", "/usr/bin:/bin")
                .current_dir(root);
            if is_root {
                for path in [root, &settings] {
                    std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
                }
                command.uid(NOBODY).gid(NOBODY);
            }
            command
                .arg("--config")
                .arg(&settings)
                .args(args.split(' '))
                .stdin(Stdio::null());
            command
        };
        let admin = format!(
            "admin user create --admin --username site --email site@example.com --password {PASSWORD} --must-change-password=false"
        );
        for step in ["migrate", &admin] {
            Ran::from(gitea(step).output().unwrap()).exits(0);
        }
        let server = gitea("web").stdout(Stdio::null()).spawn().unwrap();
        let gitea = Self {
            host: address.to_string(),
            server,
            _dir: dir,
        };
        until("Gitea to start", || {
            gitea
                .curl("site", "GET", "api/v1/version", &Value::Null)
                .code
                == 0
        });
        for name in ["owner", "writer", "reader"] {
            let user = json!({"username": name, "email": format!("{name}@example.com"), "password": PASSWORD, "must_change_password": false});
            gitea.call("site", "POST", "admin/users", user);
        }
        gitea.call(
            "owner",
            "POST",
            "user/repos",
            json!({"name": "numbers", "private": true, "default_branch": "main"}),
        );
        for (name, permission) in [("writer", "write"), ("reader", "read")] {
            gitea.call(
                "owner",
                "PUT",
                &format!("{REPO}/collaborators/{name}"),
                json!({"permission": permission}),
            );
        }
        gitea
    }

    /// Makes it the world's `origin`, with `main` pushed. Git is left with no login for it.
    pub fn serve(&self, world: &mut World) {
        world.sh(&format!("git push -q {} HEAD:refs/heads/main && git remote add origin http://{}/owner/numbers.git", self.url_with_login(), self.host));
        until("Gitea to see the push", || self.get(REPO)["empty"] == false);
        world.env.push(("GITEA_TOKEN".into(), self.token("owner")));
    }

    pub fn url_with_login(&self) -> String {
        format!("http://owner:{PASSWORD}@{}/owner/numbers.git", self.host)
    }

    /// With the scopes that the manual asks for.
    pub fn token(&self, user: &str) -> String {
        let asked = json!({"name": "autobots", "scopes": ["write:repository", "write:issue"]});
        self.call(user, "POST", &format!("users/{user}/tokens"), asked)["sha1"]
            .as_str()
            .unwrap()
            .into()
    }

    pub fn curl(&self, user: &str, method: &str, path: &str, body: &Value) -> Ran {
        let mut curl = Command::new("curl");
        curl.args([
            "-q",
            "-sS",
            "--noproxy",
            "*",
            "--fail-with-body",
            "-X",
            method,
            "-u",
            &format!("{user}:{PASSWORD}"),
        ]);
        if !body.is_null() {
            curl.args([
                "-H",
                "content-type: application/json",
                "--data-raw",
                &body.to_string(),
            ]);
        }
        curl.arg(format!("http://{}/{path}", self.host))
            .output()
            .unwrap()
            .into()
    }

    #[track_caller]
    pub fn call(&self, user: &str, method: &str, path: &str, body: Value) -> Value {
        serde_json::from_str(
            &self
                .curl(user, method, &format!("api/v1/{path}"), &body)
                .exits(0)
                .out,
        )
        .unwrap_or_default()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call("owner", "GET", path, Value::Null)
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        self.server.kill().unwrap();
        self.server.wait().unwrap();
    }
}
