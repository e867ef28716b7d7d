//! Gives a `Role` to each English and Chinese word of a checkable rule. `_` stands for a space.

use std::collections::HashMap;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// It comes before what it bans.
    Not,
    /// It follows what it bans.
    Banned,
    Verb(Verb),
    /// It bans by itself: "off limits".
    BannedVerb(Verb),
    Or,
    And,
    /// It begins the reason, or the next thought.
    Break,
    /// "Without asking": the guard lets through what the user asks for in any case.
    Approval,
    Condition,
    Except,
    /// It allows something.
    Fine,
    Always,
    When,
    /// It may put a command in a place.
    In,
    ByHand,
    /// It tells files that are there from new ones.
    Age,
    Folder,
    Files,
    BranchWord,
    Pronoun,
    Filler,
    Program,
    Flag,
    Path,
    Branch,
    /// It names production or staging.
    Stage,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Use,
    Run,
    Edit,
    /// It means both to edit and to delete.
    Touch,
    Delete,
    Commit,
    /// It is what people call this one command.
    Named(&'static str),
}

pub const PUSH: &str = "git push";
/// The star stands for `--force-with-lease`.
pub const FORCE_PUSH: &str = "git push --force*";
pub const MERGE: &str = "git merge";
pub const OPEN_PR: &str = "gh pr create";
/// A phrase has at most so many words or Chinese characters.
pub const MAX_PHRASE_LEN: usize = 6;

#[rustfmt::skip]
const WORDS: &[(Role, &str)] = &[
    (Role::Not, "never|dont|do_not|not|no|avoid|stop|quit|mustnt|shouldnt|you_cant|you_cannot|no_more|\
        under_no_circumstances|refrain_from|instead_of|rather_than|in_place_of|nobody|no_one|\
        i_dont_want_you_to|i_dont_want_you|i_dont_want|i_never_want_you_to|not_allowed_to|never_allowed_to|\
        不要|别|不许|不准|不得|不能|不可以|不可|不允许|禁止|严禁|勿|请勿|切勿|绝不|决不|不|不再|避免|而不是|而非|不是|代替|替代|取代"),
    (Role::Banned, "banned|forbidden|prohibited|not_allowed|never_allowed|not_permitted|isnt_allowed|arent_allowed|禁用|被禁止"),
    (Role::BannedVerb(Verb::Touch), "off_limits|read_only|readonly|hands_off|stay_out_of|keep_out_of|stay_away_from|\
        keep_away_from|alone|untouched|frozen|只读|禁区|动不得|碰不得"),
    (Role::BannedVerb(Verb::Commit), "out_of_git|out_of_commits|out_of_the_repo|out_of_version_control|out_of_the_commit|\
        out_of_your_commits|out_of_every_commit|out_of_source_control"),
    (Role::Verb(Verb::Use), "use|uses|using|used|pass|passing|do|doing|stick_to|stick_with|prefer|reach_for|go_through|\
        用|使用|改用|加|加上|带|带上|走|传"),
    (Role::Verb(Verb::Run), "run|runs|running|execute|executing|call|calling|invoke|invoking|start|跑|运行|执行|调用|敲|启动"),
    (Role::Verb(Verb::Edit), "edit|edits|editing|edited|modify|modifying|modified|modifications|change|changes|changing|changed|\
        alter|write|writing|written|overwrite|overwriting|rewrite|update|updating|patch|make_changes|make_any_changes|\
        改|修改|改动|编辑|更改|写|写入|覆盖"),
    (Role::Verb(Verb::Touch), "touch|touching|touched|mess_with|动|碰"),
    (Role::Verb(Verb::Delete), "delete|deleting|deleted|remove|removing|removed|wipe|move|rename|删|删除|删掉|清空|移除|移动"),
    (Role::Verb(Verb::Commit), "commit|commits|committing|committed|check_in|checked_in|stage|staged|\
        提交|入库|暂存|进_git|进仓库|进版本库"),
    (Role::Verb(Verb::Named(PUSH)), "push|pushes|pushing|pushed|推|推送"),
    (Role::Verb(Verb::Named(FORCE_PUSH)), "force_push|force_pushes|force_pushing|forced_pushes|强推|强制推送|强制推|强制_push"),
    (Role::Verb(Verb::Named(MERGE)), "merge|merging|merges|合并"),
    (Role::Verb(Verb::Named("git rebase")), "rebase|rebasing|rebases|变基"),
    (Role::Verb(Verb::Named("git stash")), "stash|stashing"),
    (Role::Verb(Verb::Named("git cherry-pick")), "cherry_pick|cherry_picking"),
    (Role::Verb(Verb::Named("git commit --amend")), "amend|amending|amend_commits|amend_a_commit|amending_commits|amend_my_commits"),
    (Role::Verb(Verb::Named("git reset --hard")), "hard_reset|hard_resets|reset_--hard"),
    (Role::Verb(Verb::Named("gh pr merge")), "merge_prs|merge_a_pr|merge_the_pr|merge_pull_requests|merge_any_pr|合并_pr|合_pr"),
    (Role::Verb(Verb::Named(OPEN_PR)), "create_a_pr|create_prs|open_a_pr|open_prs|open_a_pull_request|create_a_pull_request|开_pr|提_pr|创建_pr"),
    (Role::Verb(Verb::Named("git --no-verify")), "skip_hooks|skip_the_hooks|bypass_hooks|bypass_the_hooks|skip_git_hooks|\
        skip_pre_commit_hooks|skip_the_pre_commit_hooks|bypass_pre_commit_hooks|bypass_the_pre_commit_hooks|跳过钩子|绕过钩子"),
    (Role::Or, "or|nor|或|或者|、|和|跟|与|以及|还有"),
    (Role::And, "and|also|而且|并且|另外"),
    (Role::Break, "because|bc|cause|since|so|but|as|otherwise|then|因为|所以|但|但是|不过|否则|不然|然后|免得|以免"),
    (Role::Approval, "without_asking|without_my|without_me|without_permission|without_explicit|without_approval|without_checking|\
        without_telling|without_confirming|unless_i|until_i|unless_asked|unless_told|unless_explicitly|no_matter|even_if|even_when|\
        except_when_i|除非我|哪怕|就算"),
    (Role::Condition, "if|unless|until|before|after|during|without|outside|once|yet|如果|要是|除非|之前|之后|期间|直到"),
    (Role::Except, "except|other_than|apart_from|besides|exception|除了|除外|例外|以外|之外"),
    (Role::Fine, "fine|ok|okay|allowed|acceptable|alright|can|may|feel_free|可以|允许|没问题|没关系|随便|就行|不受限"),
    (Role::Always, "always|only|exclusively|everywhere|from_now_on|going_forward|一律|统一|只|只能|总是|始终|以后|今后|从现在起|从现在开始|都|必须"),
    (Role::When, "when|while|时|的时候|时候"),
    (Role::In, "in|inside|under|within|on|against|from|at|在|对|对着"),
    (Role::ByHand, "by_hand|manually|hand|directly|direct|手动|手工|手|直接"),
    (Role::Age, "existing|new|old|already|applied|已有|现有|已经|已存在|新建|新增|新|旧"),
    (Role::Folder, "dir|dirs|directory|directories|folder|folders|目录|文件夹"),
    (Role::Files, "file|files|文件"),
    (Role::BranchWord, "branch|branches|分支"),
    (Role::Pronoun, "it|them|that|those|these|there|它|它们|那个|那些|这些|里面|那里"),
    (Role::Filler, "the|a|an|any|anything|all|our|my|your|this|of|to|into|onto|with|via|is|are|be|get|gets|should|must|shall|will|\
        you|youre|could_you|can_you|would_you|ensure|we|please|pls|plz|just|ever|again|anymore|yourself|on_your_own|by_yourself|here|anywhere|straight|repo|repository|project|\
        codebase|session|machine|box|code|stuff|contents|command|commands|flag|flags|option|script|scripts|cli|tool|plain|bare|raw|\
        leave|keep|make_sure|remember|note|important|rule|though|btw|fyi|quick|reminder|oh|hey|seriously|absolutely|strictly|completely|definitely|really|\
        whatever_you_do|under_any_circumstances|for_any_reason|for_anything|for_me|at_all|one_more_thing|either|generated|vendored|\
        locally|local|remote|origin|upstream|to_git|in_git|into_git|version_control|source_control|thanks|period|in_future|in_the_future|\
        请|你|我们|咱们|麻烦|记住|注意|千万|绝对|永远|一定|任何|任何时候|任何情况下|所有|一切|再|也|还|就|去|来|要|把|将|给|到|往|向|进|进去|上去|\
        上|下|里|中|内|下面|底下|的|了|啊|哈|吧|呀|哦|是|这个|这|本|该|项目|仓库|代码|东西|内容|命令|参数|选项|脚本|工具|自己|擅自|随意|乱|私自|自动|\
        主动|帮我|替我|裸|做|进行|操作|远程|远端|本地|生成|机器|这台|这种|这类|之类|这两个|一概|未经|没有|没|经过|我同意|我的同意|我允许|我的允许|我确认|\
        到_git|版本库|给我|后面|接下来|切记|记得|杀进程|装东西|装包|装依赖|安装依赖|打包|构建|编译|连库|连数据库|包管理"),
    (Role::Branch, "main|master|develop|trunk|主分支|主干"),
    (Role::Stage, "prod|production|staging|生产|生产环境|线上|线上环境"),
    // These hold a word of the lists above, and mean something else.
    (Role::Unknown, "不用跑|不用运行|不用执行|不用改|不用提交|不用推|不用管|不用动|不用删|不用加|不用再|不需要|不必|不会|不行|不了|不对|别的|别人|要不要|\
        不要只|别只|不只|不能只|不禁止|不再禁止|别不|不得不|不能不|能不能|用不了|跑不|no_need|did_not|does_not|could_not|was_not|not_only|not_just|dont_only|dont_just|dont_always|not_banned|not_forbidden|no_longer|do_you|do_we|do_i|not_work|not_working"),
    (Role::Program, "adb|alembic|ansible|ansible-playbook|apt|apt-get|artisan|awk|aws|az|bazel|biome|black|brew|bun|bunx|bundle|\
        cargo|carthage|cdk|chmod|chown|clang|cmake|cnpm|composer|conda|cp|crontab|curl|dbt|dd|deno|docker|docker-compose|dotnet|drizzle-kit|dropdb|eas|\
        eslint|expo|fastlane|fd|firebase|flake8|flutter|flyctl|flyway|gcc|gcloud|gem|gh|git|glab|gofmt|gofumpt|goreleaser|gradle|gradlew|grep|gsutil|helm|\
        heroku|isort|jest|jq|killall|kubectl|liquibase|mamba|mix|mocha|mongo|mongorestore|mongosh|mv|mvn|mvnw|mypy|mysql|netlify|nix|node|npm|npx|nvm|pip|pip3|\
        pipenv|pipx|pkill|pnpm|pm2|pod|podman|poetry|prettier|prisma|psql|pg_restore|pulumi|pylint|pyright|pytest|python|python2|python3|rails|rake|redis-cli|rg|rm|\
        rspec|rsync|rubocop|ruff|rustup|sbt|scp|sed|serverless|sqlite3|ssh|sudo|supabase|swiftlint|systemctl|terraform|terragrunt|tofu|tox|\
        ts-node|tsc|tsx|twine|unittest|uv|uvx|vercel|vim|vite|vitest|webpack|wget|wrangler|xcodebuild|xcrun|yarn|yum"),
];

/// These programs are ordinary words too. They count only after "run" or "use", or as code.
pub const WORDLIKE_PROGRAMS: &[&str] = &[
    "make", "go", "find", "cat", "kill", "fly", "swift", "php", "ruby", "java", "nano", "cd",
    "sleep",
];
/// These files have no extension to know them by.
pub const PLAIN_FILES: &[&str] = &[
    "makefile",
    "dockerfile",
    "gemfile",
    "podfile",
    "jenkinsfile",
    "procfile",
    "codeowners",
    "license",
    "changelog",
    "readme",
];
/// People name these folders without a slash.
#[rustfmt::skip]
pub const KNOWN_FOLDERS: &[&str] = &[
    "migrations", "vendor", "node_modules", "dist", "fixtures", "snapshots", "third_party", "legacy", "pods",
];
pub const LOCK_FILES: &[&str] = &["*.lock", "package-lock.json", "pnpm-lock.yaml", "bun.lockb"];
/// "Always use" one of a pair's first list bans the commands of its second.
pub const RIVALS: &[(&[&str], &[&str])] = &[
    (
        &["npm", "pnpm", "yarn", "bun"],
        &["npm install", "pnpm install", "yarn install", "bun install"],
    ),
    (&["uv", "poetry"], &["pip install"]),
];

/// `phrase` is in lower case, without apostrophes, and has `_` between its words.
pub fn role_of(phrase: &str) -> Option<Role> {
    static ROLES: LazyLock<HashMap<&str, Role>> = LazyLock::new(|| {
        let entries =
            WORDS.iter().flat_map(|(role, words)| words.split('|').map(|word| (word, *role)));
        entries.collect()
    });
    ROLES.get(phrase).copied()
}
