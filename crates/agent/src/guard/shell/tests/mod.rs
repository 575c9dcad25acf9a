//! Commands, one a line, with `⏎` for a line break. They are only read, never run.

#[cfg(target_os = "linux")]
mod fuzz;

use super::ShellScript;

const LOOKING: &str = r#"ls -la
/bin/cat a.txt "b c" $HOME/x *.py
cd src && grep -rn 'a|b' . | sort -u | head -5; pwd
cat a 2>/dev/null || echo none >&2
ls 2>&1 | wc -l
wc -l < a.txt
echo "$(git rev-parse HEAD)" `pwd`
diff <(sort a) <(sort b)
cat <<EOF⏎hello $USER⏎EOF
cat <<'EOF'⏎$(touch x)⏎EOF
grep a <<< "$x"
(cd a; ls) && { ls; }
for f in *.py; do wc -l "$f"; done
while read -r line; do echo "${line}"; done < a
if [ -f a ]; then cat a; else echo no; fi
[ a = b ] || [ ! -d a -a -n "$(ls | wc -l)" ]
[[ a > b && -f a ]]
[[ a =~ b|c ]]
case a in a|b) ls;; *) pwd;; esac
echo ${x:-a} ${x%.py} $'a' {a,b}
ls # a⏎pwd
uniq -c a
xxd a
tree a
x=1; LC_ALL=C sort a
env LC_ALL=C timeout -k 1 5 nice -n 3 ls
time ls
command -v python3
find . -name '*.py' | xargs -n1 grep -l x
find . -type f -exec grep -l x {} \;
find . -exec sed -n 1p {} +
bash -c 'ls | wc -l'
eval 'ls -l'
sed -n '1,20p;40q' src/*.rs
sed -e 's/we/[a-z]/g' -e '/^w/d' a
awk -F: '$3 > 5 { print $1 }' a
rg -n --pretty 'fn main' src
git -C a --no-pager log --oneline -5
git diff HEAD~1 -- a
git branch -a
git stash list
git config --get user.name
printf '%s\n' "$x"
echo 'touch x; $(touch y)' # touch z"#;

const ACTING: &str = r#"touch x
./ls
python3 -m unittest
ls; touch x
ls & touch x
ls⏎touch x
ls | tee out
ls > out
ls >> out
ls &> out
ls >& out
> out
{ ls; } > out
cat <<EOF > out⏎a⏎EOF
cat <<EOF⏎$(touch x)⏎EOF
cat <<EOF⏎`touch x`⏎EOF
cat <<-EOF⏎	$(touch x)⏎EOF
cat <<EOF | sh⏎ls⏎EOF
echo $(touch x)
echo "`touch x`"
echo ${x:-$(touch x)}
echo ${x@P}
echo $((x))
cat <(touch x)
x=$(touch x)
PATH=. ls
export PATH=.; ls
for PATH in .; do ls; done
env GIT_EXTERNAL_DIFF=x git diff
printf -v PATH .
ls() { touch x; }; ls
for f in a; do touch $f; done
$program a
l? a
env touch x
env -S 'touch x'
time -o out ls
timeout 5 touch x
nohup ls
sudo ls
command touch x
ls | xargs touch
ls | xargs sort
ls | xargs -I% sh -c 'echo %'
sh -c 'touch x'
sh -c "$x"
sh run.sh
eval "$x"
find . -delete
find . -fprint out
find . -exec ls {} \; -exec touch {} +
find . $x
find . 2>/dev/null -delete
sed -i s/a/b/ a
sed -ni p a
sed s/a/b/ a --in-place
sed 's/a/b/w out' a
sed 's/a/b/e' a
sed -n '1w out' a
sed -e p -e '1e touch x' a
sed -f script a
sed -n p *
sort -o out a
sort -uo out a
sort --out=out a
sort "-"o out a
sort {-o,out} a
sort $'\x2do' out a
uniq a out
awk '{ print > "out" }' a
awk 'BEGIN { system("touch x") }'
awk '{ print | "sh" }' a
awk -f script a
rg --pre ./x a
git commit -m x
git -c core.pager=x log
git diff --output=out
git grep -Ox a
git branch new
git branch -D old
git stash
git config user.name x
date -s now
[ a > b ]
[ a || touch ]
[ a | touch ]
[ a =⏎touch ]
[[a>b ]]
sh -c '[[ a > b ]]'
sh -c "echo \$'a\\'; touch x #'"
echo 'unclosed
ls &&"#;

#[test]
fn only_what_is_known_to_look_is_read_only() {
    let cases = [(LOOKING, true), (ACTING, false)];
    let wrong: Vec<_> = cases
        .into_iter()
        .flat_map(|(lines, looks)| {
            lines.lines().filter(move |line| {
                ShellScript::read(&line.replace('⏎', "\n")).is_read_only() != looks
            })
        })
        .collect();
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn a_command_is_found_wherever_it_stands() {
    for source in [
        "ls && git push",
        "echo $(git push)",
        "X=1 /usr/bin/git -C . 'push'",
        "g\\it pu\"sh\"",
        "sudo -u me env A=b timeout 5 git push",
        "bash -euo pipefail -c 'eval \"git push\"'",
        "find . -exec git push \\;",
        "f() { git push; }",
    ] {
        let script = ShellScript::read(source);
        assert!(
            script
                .commands
                .iter()
                .any(|command| command.bare == "git push"),
            "{source}: {script:?}"
        );
    }
}

#[test]
fn deep_nesting_is_given_up_on() {
    for source in [
        format!("{}ls{}", "echo $(".repeat(5000), ")".repeat(5000)),
        format!("{}ls", "eval ".repeat(5000)),
        "ls;".repeat(100_000),
    ] {
        assert!(ShellScript::read(&source).is_opaque);
    }
}
