//! The wordings by which people lay down a rule or take one back. `text::phrase` explains the notation.

/// The phrases of one language.
pub struct Cues {
    /// Words that may come before the point of a clause.
    pub lead_ins: &'static str,
    /// They say outright that something holds beyond the present task.
    pub lasting: &'static [&'static str],
    /// Bans, duties and preferences, which hold until the user says otherwise.
    pub binding: &'static [&'static str],
    /// Clauses that look like the above and are reports, idioms or single requests.
    pub lookalikes: &'static [&'static str],
    /// They confine a whole sentence to the present task.
    pub one_off: &'static [&'static str],
    /// Questions that are requests.
    pub polite: &'static [&'static str],
    /// A line after which each list item is a rule.
    pub headings: &'static [&'static str],
    pub bans: &'static [&'static str],
    /// They take something back or allow it.
    pub lifts: &'static [&'static str],
    /// They may do so, or may be part of any request.
    pub turns: &'static [&'static str],
    /// They take back the last rule without naming its subject.
    pub retractions: &'static [&'static str],
    pub retractions_of_all: &'static [&'static str],
}

pub const ENGLISH: Cues = Cues {
    lead_ins: "please|pls|plz|kindly|and|but|also|so|ok|okay|oh|hey|then|just|now|yes|yeah|btw|by_the_way|again|plus|claude|\
        actually|first|finally|lastly|important|note|note_that|remember|remember_to|remember_that|keep_in_mind|\
        keep_in_mind_that|be_sure_to|make_sure_to|make_sure_you|make_sure_that_you|be_careful_to|try_to|lets|let_us|\
        i_want_you_to|i_need_you_to|id_like_you_to|i_expect_you_to|i_told_you_to|can_you|could_you|would_you|for_now|\
        seriously|absolutely|definitely|really",
    lasting: &[
        "from_now_on|from_here_on|from_this_point|from_today|going_forward|moving_forward|henceforth|at_all_times|at_all_costs",
        "^in future|the_future * always|never|dont|do_not|please|use|ask|run|make_sure",
        "for|throughout|during the|this rest|remainder|whole|entire|duration * session|project|conversation|chat|work|day|task",
        "^throughout|for|in this session|conversation|chat !we|i",
        "under_no_circumstances|under_any_circumstances|on_no_account|at_no_point|whatever_you_do|whatever_happens|no_exceptions",
        "^never|always|only_ever|dont_ever|do_not_ever",
        "^as_a_rule|as_a_general_rule|by_default_use|by_default_always",
        "^rule|new_rule|one_rule|one_more_rule|the_rule_is|my_rule_is|our_rule_is|policy|convention|constraint $",
        "ground|house|golden|standing|hard|team|strict|general rule|rules|instruction|order|constraint|requirement",
        "our|the_team|company|project|house|team policy|convention|standard|rule|style is|here_is",
        "must|should|shall|may|can|are_to|is_to|need_to|have_to|to never|always",
        "^you|we must|shall|may|are|should not|only !be|sure",
        "^we always|never|only|dont|do_not|dont_ever use|write|push|commit|merge|deploy|run|add|allow|put|ship|squash|rebase|mock|store|edit|touch|log",
        "^i never|dont_ever|do_not_ever|always want",
        "off_limits|hands_off|non_negotiable|a_no_go|out_of_bounds",
        "is|are strictly|absolutely|now|completely forbidden|banned|prohibited|mandatory|frozen",
        "is|are forbidden|banned|prohibited|mandatory|not_to_be|never_to_be",
        "youre|you_are not|never allowed|permitted|to",
        "^whenever|every_time|each_time|any_time|anytime you !say|said|do_this|do_that",
        "before|after|with|for every|each|any commit|push|change|edit|merge|release|deploy|pr|task|step|reply|fix|migration|new",
        "until|unless i say|tell|ask|approve|confirm|give|explicitly|ok|agree",
        "without asking|my_approval|my_permission|my_ok|my_consent|my_go_ahead|my_sign_off|checking_with_me|telling_me",
        "requires|needs|require|need my approval|permission|sign_off|ok|review",
    ],
    binding: &[
        "^dont|do_not|not_to|avoid|refrain_from|stay_away_from|stay_out_of|keep_away_from|keep_out_of|steer_clear|no_more|hold_off",
        "^stop|quit ~ing",
        "^no ~ing|~s|force|new|direct|more|unsafe|global|inline|any|third|external|emoji|orm|magic|sudo|unwrap|raw|extra|hard",
        "^no * allowed|please|ever|anywhere|in_this_project|in_this_repo|in_this_codebase|in_the_codebase $",
        "^only use|run|edit|touch|modify|change|commit|push|write|work|deploy|merge|import|reply|answer",
        "^use|write|indent|name|format|install * not|never|instead_of|rather_than|only|everywhere|exclusively|throughout|always",
        "^use|write|put|keep|prefix|name|sign|wrap|format|document|end|start|run|include|add * for_all|for_every|in_all|in_every|on_every|to_every|to_each_new|for_any",
        "^write|put|keep|prefix|sign|end|start all|every|each|your|commit_messages|comments",
        "^prefer|favor|favour|default_to|stick_to|stick_with",
        "^follow * style|convention|conventions|guide|guidelines|standard|pep|commits",
        "^leave * alone|untouched|as_is|as_it_is|as_they_are|unchanged|to_me",
        "^keep * under|below|short|small|brief|concise|simple|compatible|stable|unchanged|intact|out_of|in_english|in_chinese|in_sync|free|green|atomic|minimal|private",
        "^treat|consider * read_only|readonly|frozen|immutable|untrusted",
        "is|are read_only|frozen * dont|do_not|for_you|for_now|so",
        "^ask|check_with|confirm_with|consult|tell|warn * before|first",
        "^wait for_my|for_me_to|until_i",
        "^run !it|this|that|them * before ~ing|you|every|each|any",
        "^before|after committing|pushing|merging|deploying|you_commit|you_push|you_merge",
        "^reply|respond|answer|speak|talk|explain|communicate * in english|chinese|japanese|spanish|german|french|portuguese|korean",
        "^call_me|address_me_as|be_concise|be_brief|be_terse",
        "^make_sure|ensure * always|never|every|all_new|each|stays|stay|remains|remain",
        "^all|every|each|any|everything|anything|nothing|new|no * must|should|shall|has_to|have_to|needs_to|need_to|goes|go_through|go_in|belongs|belong|gets|needs_a",
        "must|mustnt !be_a|be_an|be_the|be_some|be_something|be_missing|be_wrong|be_why|have_been|have_missed|have_forgotten|admit|say",
        "should|has_to|have_to|needs_to|need_to stay|remain",
        "should_not|shouldnt|cannot|cant|may_not be_touched|be_changed|be_modified|be_edited|be_committed|be_used|be_logged|exceed",
        "^you shouldnt|should_not|cant|cannot|can_only|should_only push|touch|use|edit|change|modify|commit|delete|add|run|merge",
        "^i|id|we|i_would|i_generally|i_strongly|i_usually prefer|rather",
        "^i|we dont|do_not want !to",
        "^i hate|dislike|cant_stand",
        "^i want|need|expect|like all|every|each|my * to|in|with",
        "^we use|are_using|follow * not|never|here|only|in_this",
        "^this project|repo|codebase|team uses|follows|requires|targets|forbids",
        "is_not|isnt|are_not|arent allowed|permitted|acceptable !to|by",
    ],
    lookalikes: &[
        "^never mind|seen|heard|saw|got|had|knew|thought|been|said|~ed|ran|again_did",
        "^always ~ed|fails|returns|crashes|shows|gets|throws|hangs|happens|times|the|a|an|null|empty|true|false|zero|has|is",
        "^dont|do_not worry|know|think|see|understand|mind|care|bother|get_it|get_me|get_why|remember|recall|have|need|hesitate|forget|feel|believe|like|panic|stop|sweat|really|even|seem|quite",
        "^no thanks|worries|problems|errors|changes|results|tests|logs|warnings|failures|issues|thats|its|this|lets|ideas|comments_from|more_errors|more_failures $|i|is|was|were|found|so|here|on|now|yet|left|not|fine|ok|wrong|do|go|the|a|from|after|are",
        "^no ~s|~ing is|are|was|were|has|have|found|appear|show|happened|came",
        "^it|that|this|there|i|something|he|she|they must",
        "^must be|have",
        "says|said|saying|reads|claims|complains|prints|printed|warns|suggests|wrote|recommends * never|always|must|should|not|dont",
        "^it|this|that|why * without",
        "fails|crashes|breaks|hangs|happens|restarts|reloads|resets * before|after|with|for every|each|any",
    ],
    one_off: &["this_time|this_once|for_this_one|for_this_commit|for_this_run|for_this_step|this_turn|in_this_reply"],
    polite: &[
        "can|could|would|will you always|never|stop|not|avoid|only|please|keep|make_sure|refrain|ask",
        "from_now_on|going_forward",
    ],
    headings: &[
        "rule|rules|constraints|conventions|guidelines|policies|preferences|restrictions|keep_in_mind|things_to_remember",
        "^never|always|dont|do_not|donts $",
    ],
    bans: &[
        "never|dont|not|no|avoid|stop|off_limits|hands_off|forbidden|banned|prohibited|leave|frozen|without|away|mustnt|shouldnt|read_only",
    ],
    lifts: &[
        "you|we can|may|are_free_to|are_allowed_to|dont_have_to|dont_need_to|do_not_have_to|do_not_need_to|neednt !not|never|only|$",
        "youre free|allowed|welcome|cleared|ok|good",
        "feel_free|no_longer|anymore|any_more|any_longer|no_need|never_mind|nevermind|changed_my_mind|change_of_plan|change_of_plans|on_second_thought|after_all|fair_game|green_light",
        "is|are|its|thats|now|totally|perfectly fine|ok|okay|allowed|permitted|acceptable|alright|optional|open|welcome|safe|unlocked|unfrozen",
        "^forget|ignore|disregard|scrap|scratch|lift|allow|dont_bother|dont_worry",
        "i|im allow|permit|authorize|authorise|lift|lifting|dropping|withdraw|retract|revoke|take_back|take_that_back|take_it_back|ok_with|okay_with|fine_with|dont_mind|dont_care",
        "lifted|revoked|rescinded|waived|permission|doesnt_apply|does_not_apply|that_rule|the_rule|rule_about|restriction|ban|freeze",
        "can|may be|now",
    ],
    turns: &[
        "go_ahead|actually|instead|switch|switching|switched|back_to|again|now|skip|stop|drop|dont|do_not|moved|moving|resume|except|exception|as_well|rather",
    ],
    retractions: &[
        "^scratch|scrap|strike|forget|ignore|disregard|cancel|undo|drop|never_mind|nevermind that|it|this|what_i_just_said|what_i_said|i_said_that $|earlier|before|last",
        "^never_mind|nevermind|i_take_that_back|i_take_it_back|i_changed_my_mind|changed_my_mind|go_ahead|you_can_now|you_can_do_it_now|do_it_now|its_fine_now|its_ok_now $",
    ],
    retractions_of_all: &[
        "forget|ignore|drop|scrap|disregard|lift|cancel * all|every|everything|those|my * rules|restrictions|constraints|instructions|i_said|i_told",
        "all|those|none * rules|restrictions * lifted|off|void|gone|apply|cancelled",
    ],
};

pub const CHINESE: Cues = Cues {
    lead_ins: "请你|请|麻烦你|麻烦|另外|还有|而且|并且|但是|但|不过|然后|所以|对了|注意|重要|好的|好|那么|那|你|我们|咱们|也|就|都|先|暂时|可|一定|ok",
    lasting: &[
        "^以后|今后|往后|此后|日后 !再|有空|可能|会|的事",
        "从现在起|从现在开始|从今以后|从今往后|从今天起|从今天开始|任何时候|任何情况|无论如何|一律|一概|严禁|切勿|绝不|决不|绝对不|千万不|千万别|切记|铁律|红线",
        "以后|今后|之后|接下来|后面|后续|全程|整个项目|这个项目|本项目 * 都要|都用|都得|都不|都别|都必须|都请|都先|都按|统一|不要|只用",
        "永远|始终|总是 不要|别|不许|不能|不准|要|用|使用|保持|先",
        "每次|每回|每当|每个|每一个|每条|凡是|所有|全部|任何 * 都要|都得|都先|都用|都必须|都应|都不要|都不能|都请|都跑|都加|都写|都放|要先|必须|记得|务必|请|先",
        "^记住|记好|牢记|规则|规矩|约定|原则|规定|新规则 $|是|了 $",
        "^记住|牢记 !了|这个文件",
        "一条|一个|个|条 规则|规矩|约定|原则 $|是",
        "未经|没有我|没经过|除非我|经过我 * 同意|允许|许可|确认|批准|说|要求",
        "禁止|必ず|常に|絶対に|今后は",
    ],
    binding: &[
        "不要|不许|不准|不得|不允许|不可以|请勿|勿|ないでください|ないこと|しないで",
        "^别|避免|尽量|优先|少用|只用|只改|保持|默认用|默认使用|不再",
        "先别|就别|也别|都别|可别|你别|请别|别再|别动|别碰|别改|别用|别删|别提交|别推",
        "必须|务必|一定要|只能用|只能改|只能在|只能通过|只许|只准|只允许|统一用|统一使用|统一放|统一写|统一采用|都要用",
        "不能 改|动|碰|删|修改|提交|推|直接|超过|引入|出现|包含|写|加|有|随便|擅自|push|commit",
        "^要 一直|保持|保证|确保",
        "前 先|要|都|记得|请|得 * 测试|问|确认|检查|备份|跑|运行|告诉|lint|test",
        "用|说|写 中文|英文|英语|简体|繁体 * 回答|回复|交流|沟通|写|跟我|和我|解释",
        "回答|回复|注释|提交信息|文档|commit * 用|使用|写 中文|英文|英语|简体|繁体",
        "^用|使用 * 而不是|不用",
        "^我 更喜欢|喜欢|习惯|偏好|倾向|不喜欢|讨厌|不希望|不想看到|不想让你",
        "^我 希望|要求 * 都|所有|每次|一直",
        "保持不变|保持原样|保持兼容|是只读的",
    ],
    lookalikes: &[
        "要不要|不要紧|不得不|不得了|不得已|怪不得|舍不得|记不得|恨不得|巴不得|可不可以|不准确|勿扰|不要了",
        "别|不要 急|着急|担心|客气|忘|介意|在意|停|的|人|名|处",
        "提示|报错说|显示|写着|文档说|他说|它说 * 不要|必须|禁止|不允许|不能|不得",
        "被禁止|被严禁|禁止访问",
        "每次|总是|始终|永远|一律|所有|全部|无论如何|任何时候 * 报错|失败|崩溃|超时|卡住|卡死|挂了|出错|不行|为空 $|了",
    ],
    one_off: &["这次|这一次|本次提交|这回|仅此一次"],
    polite: &["以后|今后|从现在 * 能不能|可不可以|可以|能|好吗|行吗", "能不能|可不可以|可以 别|不要|以后|每次"],
    headings: &["规则|规矩|约定|原则|规范|约束|注意事项|禁止事项|几点要求|记住"],
    bans: &["不要|别|不许|不准|不得|不能|不可以|不允许|禁止|严禁|勿|绝不|避免|不再"],
    lifts: &[
        "可以 * 了|啦",
        "现在|已经|你|都|也|以后 可以|能|允许",
        "^允许|可以|随便|放心|尽管",
        "随便|随意|放心|尽管 改|动|用|删|推|加|提交",
        "不用|不必|不需要|无需|不再|没必要|取消|解除|作废|撤销|撤回|收回|废除|废弃|放开|解禁|失效|不算|不作数|不适用|改主意|忘掉|忘了|忽略|没关系|没问题|无所谓",
    ],
    turns: &["改用|改成|改为|换成|换回|改回|还是|算了|其实|现在|恢复|跳过|直接|例外|不要|别"],
    retractions: &[
        "^算了|当我没说|我收回|收回|我改主意了|现在可以了|可以了 $|刚才|那句",
        "刚才|上面|之前|前面|上一 * 不算|作废|取消|当我没说|收回|不用管|忽略",
    ],
    retractions_of_all: &[
        "所有|全部|那些 * 规则|规矩|限制|约定|要求 * 取消|作废|解除|不算|不用",
        "规则|规矩|限制|约定 都|全部|全 取消|作废|解除|不算|不用",
        "取消|解除|忘掉|忽略 * 所有|全部 * 规则|规矩|限制|约定",
    ],
};
