//! Damaged manifests, compose files, env files and registry settings.

use super::*;
use crate::env_file::EnvFiles;
use crate::recipe::{Lockfiles, Recipe};
use crate::registries::Registries;
use crate::services::{ServicePorts, databases_in};
use crate::toolchain::Needs;
use autobots_testkit::fuzzing::{Dice, Judged, fuzz, mutated, require};

#[rustfmt::skip]
const SAMPLES: [(&str, &str); 12] = [
    ("package.json", r#"{"name": "a", "packageManager": "pnpm@9.1.0+sha512.ab", "engines": {"node": ">=18 <23 || ^24"}, "workspaces": ["apps/*"], "scripts": {"build": "tsc -b && vite build", "test": "npm run unit -- --watch", "unit": "vitest", "lint": "eslint .", "postinstall": "prisma generate"}, "dependencies": {"pg": "8", "b": "file:./b"}}"#),
    ("pyproject.toml", "[project]\nname = 'a'\nrequires-python = '>=3.10,<3.13,!=3.11.*'\ndependencies = ['psycopg[binary]>=3; python_version > \"3\"']\n[dependency-groups]\ndev = ['pytest']\n[[tool.uv.index]]\nurl = 'https://packages.example/simple'\n"),
    ("requirements.txt", "-r more.txt\n--extra-index-url https://a:b@packages.example/simple\ndjango~=5.0 \\\n  --hash=sha256:ab # web\n-e ./lib\nredis\n"),
    ("compose.yaml", "x-db: &db\n  image: postgres:${PG:-16}-alpine\nservices:\n  db:\n    <<: *db\n    ports: ['127.0.0.1:5433:5432', {target: 1, published: 2}]\n    environment:\n      - POSTGRES_PASSWORD=${PASS?needed}\n    env_file: .env.example\n  mail:\n    image: axllent/mailpit\n  cache:\n    image: redis\n    command: redis-server --requirepass a\n"),
    (".env.example", "export DATABASE_URL=\"postgres://a:p%40ss@localhost:5432/shop?sslmode=require\" # main\nREDIS_URL=redis://${HOST:-cache}:6379/1\nDB_HOST=<your host>\nKEY='a\nb'\nMONGO_URL=mongodb+srv://[::1]:1,b:2/c\n"),
    ("prisma/schema.prisma", "datasource db {\n  provider = \"postgresql\"\n  url = env(\"DATABASE_URL\")\n}\n"),
    (".npmrc", "@a:registry=https://packages.example/npm/\n//packages.example/npm/:_authToken=${TOKEN}\nregistry = \"https://b.example:8443\"\n"),
    (".yarnrc.yml", "npmScopes:\n  a:\n    npmRegistryServer: 'https://packages.example'\n    npmAuthToken: ${TOKEN-x}\n"),
    (".tool-versions", "nodejs lts/iron 20.1.0 # pinned\npython 3.12.1\ngolang 1.22\n"),
    ("go.mod", "module a.example/b\n\ngo 1.22.0\ntoolchain go1.23.1\nreplace c.example/d => ../d\n"),
    ("Makefile", ".PHONY: test\nPY ?= python3\ntest: build | lint\n\t@$(PY) -m pytest \\\n\t  -q\nbuild:\n\tgo build ./...\n"),
    ("pom.xml", "<project><properties><v>17</v><maven.compiler.release>${v}</maven.compiler.release></properties><modules><module>a</module></modules></project>\n"),
];
#[rustfmt::skip]
const WORDS: [&str; 16] = [
    "${", "}", "$(", "*db", "&a ", ":", "@", "://", "../", "%", "\"", "'", "99999999999999999999", "語", "\u{feff}", "\r\n",
];

/// The first byte chooses the file that the rest replaces.
fn judge(user: &User, input: &[u8]) -> Judged {
    let Some((first, rest)) = input.split_first() else {
        return Ok(false);
    };
    let (path, sample) = SAMPLES[usize::from(*first) % SAMPLES.len()];
    let root = user.at("checkout");
    plant(&root, &SAMPLES);
    fs::write(root.join(path), rest).unwrap();
    let (tree, project) = (Tree::list(&root), user.project());
    let gates = crate::gate_commands(&project, &user.verify);
    Needs::of(&tree, &project, &project);
    Registries::read(
        &user.folders(),
        &root,
        &[("TOKEN".into(), TOKEN.into())].into(),
        &[],
    );
    let layers = EnvFiles::default().layers(&tree, &project);
    let found = databases_in(
        &tree,
        &layers,
        &Default::default(),
        &mut ServicePorts::new(true),
    );
    require(found.is_ok(), "a project's file ends the run")?;
    for package in project.roots() {
        let recipe = Recipe::for_clone(&tree, package, &project, Lockfiles::Keep);
        let mut paths = recipe
            .inputs
            .keys()
            .chain(recipe.stand_ins.keys())
            .chain(&recipe.outputs);
        let leaves = |path: &String| path.starts_with('/') || path.split('/').any(|it| it == "..");
        require(
            !paths.any(leaves),
            "set-up would touch a path outside the project",
        )?;
    }
    Ok(rest != sample.as_bytes() && !gates.is_empty())
}

#[test]
fn any_file_that_set_up_reads_keeps_it_inside_the_project() {
    let user = User::with(&[]);
    let make = |dice: &mut Dice| {
        let at = dice.below(SAMPLES.len());
        [vec![at as u8], mutated(dice, &[SAMPLES[at].1], &WORDS)].concat()
    };
    fuzz("project files", 200, make, move |input| judge(&user, input));
}
