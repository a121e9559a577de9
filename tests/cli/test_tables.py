import gzip

import pandas as pd
import pytest

import slimpyomo as sp
from slimpyomo.cli.number_formats import values_of
from slimpyomo.cli.tables import read_table
from tests.data.public import public_file

PLAIN = "city,pay,dose,y\nZürich,1200,0.5,1\nNew York,800,,0\n"
EXPECTED = pd.DataFrame({"city": ["Zürich", "New York"], "pay": [1200, 800], "dose": [0.5, None], "y": [1, 0]})

pytestmark = pytest.mark.filterwarnings("ignore:The header of", "ignore:Skipped empty")


def read(path, content=None, decimal=None, **options):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    sheet = read_table(path, ["y"], **options)
    return values_of(sheet, sheet.cells.columns, decimal, text=())


def assert_expected(table):
    pd.testing.assert_frame_equal(table.reset_index(drop=True).astype({"city": str}), EXPECTED, check_dtype=False)


@pytest.mark.parametrize("verbatim", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.replace("\n", "\r"),
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", ", "),
        PLAIN.replace("\n", ",\n") + ",,,,\n\n",
        PLAIN.replace("ü", "u\u0308").replace(",,", ",N/A,"),
        "Export of May\n\n" + PLAIN.replace("\nNew", "\n  \nNew"),
        PLAIN.replace("1200", '"$1,200"').replace("0.5", "50%"),
        "sep=;\ncity;pay;dose;y\nZürich;1.200;0,5;1\nNew York;800;;0",
    ],
)
def test_dialects_of_one_table_read_alike(tmp_path, text, verbatim):
    assert_expected(read(tmp_path / "t.csv", text, verbatim=verbatim))


def test_other_containers_read_alike(tmp_path):
    assert_expected(read(tmp_path / "t.CSV.GZ", gzip.compress(PLAIN.encode())))
    assert_expected(read(tmp_path / "t.txt", PLAIN.encode("utf-16"), encoding="utf-16"))
    EXPECTED.to_parquet(tmp_path / "t.parquet")
    assert_expected(read(tmp_path / "t.parquet"))
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Notes": ["from May"]}).to_excel(book, sheet_name="About")
        EXPECTED.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    assert_expected(read(tmp_path / "t.xlsx"))


def test_two_sheets_with_the_columns_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        EXPECTED.head(1).to_excel(book, sheet_name="May", index=False)
        EXPECTED.to_excel(book, sheet_name="June", index=False)
    with pytest.raises(sp.InputError, match=r"'May', 'June'.*--sheet"):
        read(tmp_path / "t.xlsx")
    assert_expected(read(tmp_path / "t.xlsx", sheet="June"))


def test_a_mark_that_reads_two_ways_needs_a_choice(tmp_path):
    with pytest.raises(sp.InputError, match=r"'1\.200' in row 2.*--decimal"):
        read(tmp_path / "t.csv", "pay;y\n1.200;1\n")
    assert [read(tmp_path / "t.csv", decimal=mark).pay.item() for mark in ".,"] == [1.2, 1200]


def test_a_code_keeps_its_zeros_however_late_text_appears(tmp_path):
    table = read(tmp_path / "t.csv", "code,y\n" + "007,1\n" * 300_000 + "A1,0\n")
    assert set(table.code) == {"007", "A1"}


def test_an_empty_row_of_a_single_column_is_a_missing_value(tmp_path):
    assert read(tmp_path / "t.csv", "y\n1\n\n2\n\n").y.isna().to_dict() == {2: False, 3: True, 4: False}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", "a,y\n", "no rows"),
        ("t.csv", PLAIN + "Oslo,3\n", "Row 4 .* has 2 fields"),
        ("t.csv", "a,y\n1,5,0\n2,1\n", "Row 2 .* has 3 fields"),
        ("t.csv", 'a,y\n1,"0\n2,1\n', "quotes"),
        ("t.csv", "a,a,y\n1,2,0\n", "More than one column is named 'a'"),
        ("t.csv", "a,y\n" + "b,1\n" * 20 + "Total,20\n", "Row 22 .* totals"),
        ("t.csv", PLAIN.encode("cp1252"), "--encoding"),
        ("t.csv.gz", gzip.compress(PLAIN.encode(), mtime=0)[:-12], "Cannot read"),
        ("t.xlsx", PLAIN, "not a readable Excel"),
        ("t.parquet", PLAIN, "not a readable Parquet"),
        ("t.xls", PLAIN, r"as \.xlsx"),
        ("absent.csv", None, "No such file"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(tmp_path, name, content, message):
    with pytest.raises(sp.InputError, match=message):
        read(tmp_path / name, content)


@pytest.mark.parametrize(("name", "shape"), [("bankruptcy", (250, 7)), ("haberman", (306, 4)), ("heart", (303, 33))])
def test_published_files_with_old_line_ends_are_read_whole(name, shape):
    assert read(public_file(f"slim/{name}_processed.csv")).shape == shape
