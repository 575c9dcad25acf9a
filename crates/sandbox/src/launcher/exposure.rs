//! Decides which of the host's files and variables a sandbox gets.

use std::path::{Path, PathBuf};

use super::{SandboxLauncher, SandboxPolicy};
use crate::environment::{self, Env};
use crate::scratch::Scratch;
use crate::view::{Access, View};
use crate::{SandboxBackend, system};

impl SandboxLauncher {
    /// The view of the host's files that `policy` allows. On the same path, a later rule replaces an earlier one.
    pub(super) fn view(&self, policy: &SandboxPolicy, scratch: &Scratch, network: bool) -> View {
        let host = &self.host;
        let folders = &host.folders;
        let tools = &host.toolchains;
        let shown_tools = tools.readable.iter().filter(|tool| !self.hides_tool(tool));
        let mut view = View::default();
        view.set(Access::Hidden, [&folders.home]);
        view.set(Access::Read, system::FOLDERS);
        view.set(Access::Read, system::selected_xcode());
        view.set(Access::Read, shown_tools);
        view.set(Access::Hidden, tools.private.iter().chain(&host.secrets));
        view.set(
            Access::Hidden,
            [&folders.config, &folders.cache, &folders.data],
        );
        if network {
            view.set(Access::Read, environment::network_files(&host.env));
        }
        // Sockets are hidden before the paths that the user asked for are shown, since one may be a database's socket.
        let mut sockets = system::sockets();
        sockets.retain(|socket| view.access(socket) == Access::Read);
        view.set(Access::Hidden, sockets);
        view.set(Access::Read, &host.read);
        view.set(Access::Hidden, &self.hidden);
        view.set(Access::Read, policy.readable.iter().chain([&host.program]));
        view.set(
            Access::Write,
            policy.writable.iter().chain([&policy.workdir]),
        );
        view.set(Access::Write, [scratch.home(), scratch.tmp()]);
        for path in &policy.frozen {
            view.freeze(&policy.workdir.join(path));
        }
        let hidden = policy.hidden.iter().map(|path| policy.workdir.join(path));
        view.set(Access::Hidden, hidden);
        view
    }

    pub(super) fn env(&self, added: Env, view: &View, scratch: &Scratch, network: bool) -> Env {
        let mut env = environment::for_commands(&self.host.env, network);
        let tools = self.host.toolchains.env.clone().into_iter();
        env.extend(tools.filter(|(_, root)| !self.hides_tool(Path::new(root))));
        let tmp = match self.backend {
            SandboxBackend::Bubblewrap => PathBuf::from("/tmp"),
            _ => scratch.tmp(),
        };
        env.insert("TMPDIR".into(), tmp.display().to_string());
        env.insert("HOME".into(), scratch.home().display().to_string());
        env.insert("PATH".into(), self.path.clone());
        if self.backend == SandboxBackend::Seatbelt {
            // Apple's tools, and Chrome, ask the system for these places and ignore HOME and TMPDIR.
            let places = [
                ("CFFIXED_USER_HOME", scratch.home()),
                ("MAC_CHROMIUM_TMPDIR", tmp.clone()),
                ("xcrun_db", tmp.join("xcrun_db")),
            ];
            env.extend(places.map(|(name, path)| (name.into(), path.display().to_string())));
        }
        // Git stops at a settings file that it can see but not open.
        let git_settings = Path::new("/etc/gitconfig").canonicalize();
        if git_settings.is_ok_and(|file| view.access(&file) == Access::Hidden) {
            env.insert("GIT_CONFIG_NOSYSTEM".into(), "1".into());
        }
        env.extend(added);
        env
    }

    /// An activated virtual environment would otherwise bring the user's checkout in. A repo
    /// that is the whole home folder does not take the toolchains with it.
    pub(super) fn hides_tool(&self, tool: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let real_tool = real(tool);
        let home = real(&self.host.folders.home);
        self.hidden.iter().map(|path| real(path)).any(|hidden| {
            (tool.starts_with(&hidden) || real_tool.starts_with(&hidden))
                && !home.starts_with(&hidden)
        })
    }
}
