import pytest

from trainlint.lsp.masking import masked


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('File "/home/ann/a.py"', 'File "~/a.py"'),
        ("/gpfs/home/ann/a.py and /Users/bob/b.py and /root/c.py", "~/a.py and ~/b.py and ~/c.py"),
        (r"C:\Users\Ann Lee\a.py", r"~\a.py"),
        ("/cluster/u7/a.py, not /cluster/u77", "~/a.py, not /cluster/u77"),
        ("bad hf_" + "aB1" * 11, "bad ***"),
        ("wandb login " + "0f" * 20, "wandb login ***"),
        ("HF_TOKEN=abc python", "HF_TOKEN=*** python"),
        ("{'api_key': 'a b', 'lr': 1}", "{'api_key': ***, 'lr': 1}"),
        ("--hub-token abc --lr 1", "--hub-token *** --lr 1"),
        ("Authorization: Bearer abcdef.123456789", "Authorization: Bearer ***"),
        ("https://ann:p@ss@example.org/x?Signature=abc&v=1", "https://***@example.org/x?Signature=***&v=1"),
    ],
)
def test_homes_and_secrets_are_masked(text, shown, monkeypatch):
    monkeypatch.setenv("HOME", "/cluster/u7")
    assert masked(text) == shown


def test_what_a_bug_report_needs_stays():
    text = "eos_token='</s>' pad_token_id=0 max_tokens=512 hf_hub_download /data/root/x /opt/conda task-specific-head"
    assert masked(text) == text
