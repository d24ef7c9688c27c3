import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxbox.compressor.prose.shortening import Level, compress_prose, signals_confusion

FILLER = "This is really the slow part."
SHORT = "This is the slow part."


def tight(text):
    return compress_prose(text, level=Level.TIGHT)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Great question! Let me help you with that! The port is taken.", "The port is taken."),
        ("Sure! Here is the patch.\n\nI hope this helps!\n", "Here is the patch.\n"),
        ("Great question!\r\n\r\nThe port is taken.\r\n\r\nHappy coding!\r\n", "The port is taken.\r\n"),
        ("It is really an old wrapper, so you just need to wait.", "It is an old wrapper, so you need to wait."),
        ("You can simply run `just build` in /opt/just/the/a.", "You can run `just build` in /opt/just/the/a."),
        ("好的，让我来帮你看看！端口被占用了。希望对你有帮助！", "端口被占用了。"),
        ("其实，这是缓存的问题。", "这是缓存的问题。"),
    ],
)
def test_safe_removes_pleasantries_and_filler_and_stays_grammatical(text, expected):
    assert compress_prose(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The build is green. Now let me look at the linter:", "The build is green."),
        ("Now let me open the parser:", "I'll open the parser:"),
        ("Now let me check the parser:", "I'll check the parser:"),
        ("It is worth noting that the job never retries.", "The job never retries."),
        ("The pool is too small.\n\nIn summary, the pool is too small.", "The pool is too small."),
        ("让我先检查一下配置。端口被占用了。", "端口被占用了。"),
        ("连接池太小了。\n\n总之，连接池太小。", "连接池太小了。"),
    ],
)
def test_only_tight_removes_narration_and_repeated_summaries(text, expected):
    assert tight(text) == expected
    assert compress_prose(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Great question!",
        "It runs on every branch, not just main, so make sure that it passes.",
        "That isn't really the cause.",
        "I just ran the suite, and it took just 4 seconds.",
        "Change just the header. Run just build to see it.",
        "The two files are basically identical.",
        "Simply put, the lock is held. You can write it more simply than that.",
        "It *really* is the slow part.",
        "Actually, npm is the one that hangs.",
        "Absolutely! The call is idempotent.",
        "The log says \"it is really slow\" and 'you can just run it' at the end.",
        'He wrote: "First part.\nThis is really the second part."',
        "Error: this is really the wrong file",
        "It stops with the message this is really bad.",
        "Run npm run really fast to start.",
        "The suite is red. I need to verify this with the team.",
        "The suite is red. I'll review the remaining files.",
        "Of course! Here is why it works.",
        "echo this is really the end",
        "Use git commit -m this is really it",
        "The fix is not\nreally the point.",
        "The pool is small. The queue is slow.\n\nIn summary, the pool is slow.",
        "It is unclear whether the pool is too small.\n\nIn summary, the pool is too small.",
        "The build is red. I'll fix the test once you confirm.",
        "The build is red. I'll check the log because it hangs.",
        "The build is red. I'll check `parse()` and line 40.",
        "I'll check the lock file. It is the likely cause.",
        "Ótima pergunta! Basicamente, você só precisa rodar o comando, actually simples e sem custo para nós hoje.",
        "Perfect! Am rezolvat problema și testele trec.",
        "其实，これは日本語です。",
        "其实现方式很简单。尤其实用的是缓存。",
    ],
)
def test_text_whose_meaning_could_change_is_kept(text):
    assert tight(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "The migration is basically ready. Install the Really Simple SSL plugin.",
        "The plugin is Really Simple SSL, and the film is Love Actually.",
        "RSS stands for really simple syndication. You can Just Eat, and that is REALLY it.",
        "Basically, the cache is probably stale. It is just a guess.",
        "It might be worth considering a lock. You may want to consider a queue.",
        "也许可以考虑加锁。基本上完成了。",
        "Dear Ms. Ito,\n\nThank you for your question. I'll review the contract.\n\nI hope this helps!",
        "Sam,\n\nLet me check the dates.\n\nIt is really the last week.\n\nLet me know if you have any questions.",
        "Here is a draft:\n\nGreat question! The refund is really on the way.\n\nI hope this helps!",
        "尊敬的王先生：\n\n感谢您的提问。\n\n希望对您有帮助！",
        "id,review\n1,It is really good\n2,Great! You can just use it",
        "Alice,It is really good,5",
        "Alice\tIt is really good",
        "Great!\nIt is really good\nPerfect!",
        "These are the reviews.\n\n- Great!\n\n- It is really good\n\n1. It is really slow",
        "Set the subject to this: It is really here. Hope this helps!",
        "The first review follows.\n\nPerfect!\n\nThat is the whole of it.",
    ],
)
def test_names_hedges_letters_and_data_are_kept(text):
    assert tight(text) == text


@pytest.mark.parametrize("start", ["The server printed:", "These steps wipe the disk:", "Hi Sam,", "---"])
def test_prose_shrinks_only_up_to_where_someones_exact_words_may_start(start):
    assert tight(f"{FILLER}\n\n{start}\n\n{FILLER}") == f"{SHORT}\n\n{start}\n\n{FILLER}"


@pytest.mark.parametrize(
    "template",
    [
        "```\n{}\n```",
        "1. Step\n   ~~~text\n   {}\n   ~~~",
        "````md\n```\n{}\n```\n````",
        "    {}",
        "> {}",
        "The server printed:\n\n```\n{}\n```",
        "<pre>\n\n{}\n</pre>",
        "| {} |",
        "Warning: the key is public. {}",
        "{}\nIt cannot be undone.",
        "1. {}",
        "## Security\n\nRead on.\n\n{}\n\n## Speed",
        "此操作不可逆。\n{}",
    ],
)
def test_code_quotations_and_warnings_keep_their_text_while_prose_beside_them_shrinks(template):
    block = template.format(FILLER)
    assert tight(f"{FILLER}\n\n{block}\n\n{FILLER}") == f"{SHORT}\n\n{block}\n\n{SHORT}"


LITERALS = ["`it is really x`", '"you can just run it"', "/opt/just/really", "42", "not", "don't", "E_REALLY"]
LITERALS += ["Really Simple", "Basically,", "basically", "probably", "might"]
tokens = st.sampled_from(
    [
        *LITERALS,
        "Great question!",
        "Let me check",
        "the",
        "is",
        "a",
        "really",
        "just",
        "run.",
        "\n",
        "\n\n",
    ]
)


@given(st.lists(tokens, max_size=25).map(" ".join), st.sampled_from(Level))
def test_literals_and_negations_survive_in_order(text, level):
    literal = re.compile("|".join(map(re.escape, LITERALS)))
    assert literal.findall(compress_prose(text, level=level)) == literal.findall(text)


@given(
    st.lists(tokens | st.text(max_size=4) | st.sampled_from("`\"'*\r\ue000。")).map(" ".join), st.sampled_from(Level)
)
def test_prose_never_grows_and_is_never_emptied(text, level):
    result = compress_prose(text, level=level)
    assert len(result.encode()) <= len(text.encode())
    assert bool(result.strip()) == bool(text.strip())


@pytest.mark.parametrize(
    ("confused", "clear"),
    [
        ("I still don’t understand", "I understand, go on"),
        ("what do you mean by lease?", "what does the lease cost?"),
        ("huh?", "what next?"),
        ("I'm a bit lost", "the packet is lost"),
        ("Can you explain that in more detail?", "add an EXPLAIN to the query"),
        ("I don't follow", "grep for `I don't follow`"),
        ("我没看懂", "我看懂了"),
        ("还是不明白", "解析器不理解注释，修一下"),
        ("这是什么意思？", "这个很有意思"),
    ],
)
def test_confusion_is_told_from_ordinary_prompts(confused, clear):
    assert signals_confusion(confused)
    assert not signals_confusion(clear)
