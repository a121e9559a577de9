import csv
import gzip
import io
import zipfile
from argparse import Namespace
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

import slimpyomo as sp
from slimpyomo.cli.number_formats import values_of
from slimpyomo.cli.tables import read_table
from tests.data.public import public_file

PLAIN = "city,pay,dose,y\nZürich,1200,0.5,1\nNew York,800,,0\n"
EXPECTED = pd.DataFrame({"city": ["Zürich", "New York"], "pay": [1200, 800], "dose": [0.5, None], "y": [1, 0]})
FIT = ["fit", "t.csv", "--target", "y", "--model", "risk", "--max-size", "1", "--jobs", "1", "--out", "card.json"]

pytestmark = pytest.mark.filterwarnings("ignore::slimpyomo.TableWarning")


def read(path, content=None, **options):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    sheet = read_table(path, ["y"], Namespace(**{"sheet": None, "encoding": None, "decimal": None} | options))
    return pd.DataFrame({name: values_of(sheet, name)[0] for name in sheet.cells})


def assert_expected(table):
    table = table.reset_index(drop=True).astype({"city": str, "dose": float})
    pd.testing.assert_frame_equal(table, EXPECTED, check_dtype=False)


def write(x, y=None, name="t.csv", **others):
    """Write the cells of a column x, and with labels, each row twenty times."""
    table = pd.DataFrame({"x": x, **others} | ({} if y is None else {"y": y}))
    (table if y is None else pd.concat([table] * 20)).to_csv(name, index=False)


def totals(run, name="t.csv"):
    return pd.read_csv(io.StringIO(run("predict", "card.json", name).out))["card_total"].tolist()


def save_card(test=">=", value=0.5, **fields):
    sp.Scorecard({"line": 1}, 0, outcome="y", cuts={"line": sp.Cut("x", test, value, "zero", **fields)}).save(
        "card.json"
    )


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.replace("\n", "\r"),
        "\ufeff" + PLAIN.replace("\n", "\r\n").replace("city", '"city"'),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", "|"),
        PLAIN.replace(",", ", "),
        PLAIN.replace("\n", ",\n") + ",,,,\n\n",
        PLAIN.replace("\n", ",\n", 1),
        PLAIN.replace("\n", ",\n").replace("y,\n", "y\n"),
        PLAIN.replace("ü", "u\u0308").replace(",,", ",N/A,"),
        "Export of May\n\n" + PLAIN.replace("\nNew", "\n  \nNew"),
        "\nExport,,,,,,,of May\n" + PLAIN,
        PLAIN.replace("1200", '"$1,200"').replace("0.5", "50%"),
        "sep=;\ncity;pay;dose;y\nZürich;1.200,00;0,5;1\nNew York;800;;0",
    ],
)
def test_dialects_of_one_table_read_alike(tmp_path, text):
    assert_expected(read(tmp_path / "t.csv", text))


def test_other_containers_read_alike(tmp_path):
    assert_expected(read(tmp_path / "t.CSV.GZ", gzip.compress(PLAIN.encode())))
    assert_expected(read(tmp_path / "t.txt", PLAIN.encode("utf-16"), encoding="utf-16"))
    EXPECTED.to_parquet(tmp_path / "t.parquet")
    EXPECTED.astype({"city": "category"}).to_stata(tmp_path / "t.dta", write_index=False, version=118)
    pyreadstat.write_xport(pd.concat([EXPECTED] * 10), tmp_path / "t.xpt", file_format_version=5)
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Notes": ["from May"]}).to_excel(book, sheet_name="About")
        EXPECTED.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    for name in ("t.parquet", "t.dta", "t.xpt", "t.xlsx"):
        assert_expected(read(tmp_path / name).head(2))
    assert read(tmp_path / "t.xpt").y.tolist() == [1, 0] * 10


def test_two_sheets_with_the_columns_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        EXPECTED.head(1).to_excel(book, sheet_name="May", index=False)
        EXPECTED.to_excel(book, sheet_name="June", index=False)
    with pytest.raises(sp.InputError, match=r"'May', 'June'.*--sheet"):
        read(tmp_path / "t.xlsx")
    assert_expected(read(tmp_path / "t.xlsx", sheet="June"))


def test_an_empty_column_is_missing_throughout(tmp_path):
    assert read(tmp_path / "t.csv", "a,y\n,1\nNA,0\n").a.isna().all()


def test_an_empty_row_of_a_single_column_is_a_missing_value(tmp_path):
    assert read(tmp_path / "t.csv", "y\n1\n\n2\n\n").y.isna().to_dict() == {2: False, 3: True, 4: False}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", "a,y\n", "no rows"),
        ("t.csv", PLAIN + "Oslo,3\n", "Row 4 .* has 2 fields"),
        ("t.csv", "a,y\n1,5,0\n2,1\n", "Row 2 .* has 3 fields"),
        ("t.csv", "a,y\n1,5,0\n2,5,1\n", "Row 2 .* has 3 fields"),
        ("t.csv", "a,y,note\n2,1,\n1,5,0,\n", "Row 3 .* has 4 fields"),
        ("t.csv", 'a,y\n1,"0\n2,1\n', "quotes"),
        ("t.csv", "a,y\n" + "b,1\n" * 20 + "Total,20\n", "Row 22 .* totals"),
        ("t.csv", "a,y\n#DIV/0!,1\n", "'#DIV/0!' in row 2"),
        ("t.csv", 'a,y\n2.5,1\n"1,5",0\n', "'1,5' in row 3"),
        ("t.csv", PLAIN.encode("cp1252"), "--encoding"),
        ("t.csv.gz", gzip.compress(PLAIN.encode(), mtime=0)[:-12], "Cannot read"),
        *((f"t.{ending}", PLAIN, "Cannot read") for ending in ("xlsx", "parquet", "dta", "xpt", "sas7bdat")),
        *((f"t.{ending}", b"\xff", r"as \.xlsx") for ending in ("xls", "sav", "rds", "feather")),
        ("absent.csv", None, "No such file"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(tmp_path, name, content, message):
    with pytest.raises(sp.InputError, match=message):
        read(tmp_path / name, content)


@pytest.mark.parametrize(("name", "shape"), [("bankruptcy", (250, 7)), ("haberman", (306, 4)), ("heart", (303, 33))])
def test_published_files_with_old_line_ends_are_read_whole(name, shape):
    assert read(public_file(f"slim/{name}_processed.csv")).shape == shape


@pytest.mark.parametrize("other", ["1,3", "2.5", "1.234,5", "none"])
def test_no_column_changes_the_reading_of_another(tmp_path, other):
    assert read(tmp_path / "t.csv", f'pay,other,y\n"77,584","{other}",1\n').pay.item() == 77_584
    for separator in ";\t":
        with pytest.raises(sp.InputError, match=r"'1\.200' in row 2.*--decimal"):
            read(tmp_path / "t.csv", separator.join(["pay", "other", "y\n1.200", other, "1\n"]))


def test_a_named_mark_settles_a_number_that_reads_two_ways(tmp_path):
    assert [read(tmp_path / "t.csv", "pay;y\n1.200;1\n", decimal=mark).pay.item() for mark in ".,"] == [1.2, 1200]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["0.7%", "0", "-5 %"], [0.007, 0, -0.05]),
        (["$1,200.50", "800", "-$3"], [1200.5, 800, -3]),
        (["1\xa0234,5 €", "\u22122,5 €"], [1234.5, -2.5]),
        (["0.30000000000000004", "1E-3", ".5"], [0.1 + 0.2, 0.001, 0.5]),
    ],
)
def test_formatted_numbers_are_read_exactly(run, cells, numbers):
    write(cells)
    assert read(Path("t.csv")).x.tolist() == numbers


@pytest.mark.parametrize("cells", [["90", "90%"], ["0.5", "90%"], ["$90", "90%"], ["$90", "90 €"], ["£5", "¥5"]])
def test_a_column_of_two_units_is_refused(run, cells):
    write(cells, [0, 1])
    save_card()
    for arguments in (["predict", "card.json", "t.csv"], FIT):
        error = run(*arguments, code=2).err
        assert f"{cells[0]!r} in row 2" in error
        assert f"{cells[1]!r} in row 3" in error


@pytest.mark.parametrize(
    ("fitted", "same", "other"), [("{}", "${}", "{}%"), ("{}%", "{}.0 %", "{}"), ("${}", "{}", "€{}")]
)
def test_a_card_holds_later_files_to_the_unit_it_was_fitted_on(run, fitted, same, other):
    for form, name in ((fitted, "t.csv"), (same, "same.csv"), (other, "other.csv")):
        write([form.format(number) for number in (10, 30, 70, 90)], [0, 0, 1, 1], name)
    run(*FIT, "--model", "auto", "--test", "same.csv")
    run("recalibrate", "card.json", "same.csv", "--intercept-only", "--out", "again.json")
    assert totals(run, "same.csv") == totals(run)
    assert np.sign(totals(run)[:4]).tolist() == [0, 0, 1, 1]
    for command in ("predict", "evaluate", "drift"):
        assert "The card was fitted on" in run(command, "again.json", "other.csv", code=2).err
    assert "The card was fitted on" in run(*FIT, "--test", "other.csv", code=2).err


def test_a_special_code_needs_no_percent_sign(run):
    write(["10%", "50%", "90%", "999"], [0, 0, 0, 1])
    run(*FIT, "--special", "x", "999")
    assert list(sp.load("card.json").points) == ["x = 999"]
    assert np.sign(totals(run)[:4]).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(("code", "twin"), [("042", "0042"), ("42", "042"), ("250.10", "250.1"), ("250.1", "250.10")])
@pytest.mark.parametrize(
    ("options", "toml"),
    [
        (["--categorical", "x"], ""),
        (["--ordered", "x", "7", "8", "{twin}", "{code}"], ""),
        (["--special", "x", "{code}"], ""),
        ([], 'categorical = ["x"]'),
        ([], 'special = {{x = ["{code}"]}}'),
        ([], 'cuts = {{x = ["{code}"]}}'),
    ],
)
def test_codes_that_are_one_number_stay_apart(run, code, twin, options, toml):
    write([code, twin, "7", "8"], [1, 0, 0, 0])
    Path("b.toml").write_text("[Binarizer]\n" + toml.format(code=code))
    run(*FIT, "--constraints", "b.toml", *(word.format(code=code, twin=twin) for word in options))
    assert np.sign(totals(run)[:4]).tolist() == [1, 0, 0, 0]
    for cell, met in ((code, True), (twin, False)):
        write([cell], name="one.csv")
        assert (totals(run, "one.csv")[0] > 0) == met


def test_codes_stay_apart_in_every_command(run):
    write(["042", "0042", "7", "7"], [1, 0, 0, 0], site=["01", "001", "01", "001"])
    assert "AUC" in run(*FIT, "--categorical", "x", "--ignore", "site", "--test", "t.csv").out
    write(["042", "0042"] * 2, [1, 0, 1, 0], site=["01", "01", "001", "001"])
    words = run("evaluate", "card.json", "t.csv", "--groups", "site").out.split()
    assert {"01", "001", "1.000"} <= set(words)
    write(["0042"] * 80)
    assert "ALARM" in run("drift", "card.json", "t.csv").out


def test_an_integer_may_be_written_with_a_point(run):
    write(["1.0", "2", "99.0", "99", "2.0"], ["0", "0.0", "1", "1.0", "0"])
    for options in ([], ["--categorical", "x"]):
        run(*FIT, "--special", "x", "99", *options)
        assert np.diff(totals(run)[:5]).astype(bool).tolist() == [False, True, False, True]
        assert sp.load("card.json").classes == (0, 1)


def test_true_and_false_are_booleans(run):
    write(["a", "b"], ["TRUE", "false"])
    run(*FIT)
    assert list(map(repr, sp.load("card.json").classes)) == ["False", "True"]


def test_a_category_that_only_looks_like_a_known_one_is_refused(run):
    save_card("=", "New York", known=("New York", "Oslo"))
    write(["oslo", "New\xa0York"])
    assert r"'new\xa0york' in row 3" in run("predict", "card.json", "t.csv", code=2).err


def workbook(rows, edit=(b"", b""), formats=()):
    """Write t.xlsx with these formats for column A, and with one change to its XML."""
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for row, number_format in enumerate(formats, 2):
        book.active.cell(row, 1).number_format = number_format
    book.calculation.fullCalcOnLoad = b"<v>0" in edit[1]
    book.save(saved)
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile("t.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>").replace(*edit))


@pytest.mark.parametrize(
    ("edit", "total"),
    [
        ((b"", b""), None),
        ((b"<v></v>", b"<v>0</v>"), None),  # XlsxWriter stores a zero, and asks for a calculation
        ((b"<v></v>", b"<v>2</v>"), 1),
        ((b'"A3"><f>', b'"A3" t="str"><f>'), 0),  # the result is empty text
    ],
)
def test_a_formula_counts_only_if_it_was_calculated(run, edit, total):
    save_card()
    workbook([["x", "note"], [1, "a"], ["=A2+1", "b"]], edit)
    if total is None:
        assert "'#NOT CALCULATED!' in row 3" in run("predict", "card.json", "t.xlsx", code=2).err
    else:
        assert totals(run, "t.xlsx") == [1, total]


def test_a_failed_formula_matters_only_in_a_column_that_is_used(run):
    save_card()
    workbook([["x", "note"], [1, "=A2"], ["#N/A", "#REF!"]])
    assert totals(run, "t.xlsx") == [1, 0]
    save_card("=", "a")
    workbook([["x", "note"], ["#REF!", "a"]])
    assert "'#REF!' in row 2" in run("predict", "card.json", "t.xlsx", code=2).err


def test_a_workbook_is_read_with_the_percent_signs_that_it_shows(run):
    save_card(unit="%")
    workbook([["x"], [0.9], [0.125]], formats=["0%", "0.0%"])
    assert totals(run, "t.xlsx") == [1, 0]
    workbook([["x"], [0.9], [90]], formats=["0%", '0"%"'])
    assert "'90%' in row 2" in run("predict", "card.json", "t.xlsx", code=2).err


def test_a_name_may_repeat_unless_it_is_used(run):
    Path("t.csv").write_text("x,Complete?,y,Complete?\n" + "1,2,1,2\n0,2,0,2\n" * 20)
    run(*FIT, "--report", "r.html", "--folds", "0")
    Path("t.csv").write_text("x,Complete?,y,Complete?\n" + "1,a,1,=c\n0,b,0,d\n1,b,1,d\n" * 20)
    run(*FIT, "--ignore", "complete?")
    run("evaluate", "card.json", "t.csv", "--report", "r.html")
    header, first, *_ = csv.reader(io.StringIO(run("predict", "card.json", "t.csv").out))
    assert (header[:4], first[:4]) == (["x", "Complete?", "y", "Complete?"], ["1", "a", "1", "'=c"])
    Path("x.csv").write_text("x,x\n1,0\n")
    Path("y.csv").write_text("x,y,y\n1,0,1\n")
    for arguments in (FIT, ["predict", "card.json", "x.csv"], ["evaluate", "card.json", "y.csv"]):
        assert "More than one column is named" in run(*arguments, code=2).err


def test_parquet_keeps_long_ids_and_the_order_of_categories(run):
    ids, levels = [1234567890123456789, None, 1234567890123456791, 5] * 20, ["low", "mid", "high", "top"]
    x = pa.DictionaryArray.from_arrays(pa.array([0, 1, 2, 3] * 20, pa.int8()), levels, ordered=True)
    pq.write_table(pa.table({"id": ids, "x": x, "y": [0, 0, 1, 1] * 20}), "t.parquet")
    run("fit", "t.parquet", *FIT[2:], "--ignore", "id")
    assert list(sp.load("card.json").points) == ["x >= high"]
    rows = csv.DictReader(io.StringIO(run("predict", "card.json", "t.parquet").out))
    assert [row["id"] for row in rows] == [str(number or "") for number in ids]
    run("fit", "t.parquet", *FIT[2:], "--ignore", "id", "--target", "x", "--model", "ordinal")
    assert sp.load("card.json").classes == tuple(levels)


def test_a_label_among_the_numbers_of_a_stata_file_must_be_declared(run):
    table = pd.DataFrame({"x": [*range(18, 60), 99, 99, 99], "y": [0] * 42 + [1] * 3})
    table.to_stata("t.dta", write_index=False, value_labels={"x": {99: "Refused"}})
    assert "'Refused' in row 43" in run("fit", "t.dta", *FIT[2:], code=2).err
    run("fit", "t.dta", *FIT[2:], "--special", "x", "Refused")
    assert np.sign(totals(run, "t.dta")).tolist() == table.y.tolist()


@pytest.mark.parametrize(
    "arguments",
    [
        *(["export", "old.json", "--out", name] for name in ("new.xlsx", "new.PDF", "new.json", "new.sql.gz")),
        ["export", "old.json", "--format", "sql", "--out", "new.md"],
        *(["predict", "old.json", "t.csv", "--out", name] for name in ("new.xlsx", "new.dta", "new.tsv")),
        [*FIT, "--out", "new.pmml"],
        [*FIT, "--report", "new.pdf"],
        [*FIT, "--test", "t.csv", "--recalibrate", "new.pkl"],
        ["evaluate", "old.json", "t.csv", "--report", "new.docx"],
        ["recalibrate", "old.json", "t.csv", "--out", "new.csv"],
        ["recalibrate", "old.json", "t.csv", "--report", "new.md"],
        ["drift", "old.json", "t.csv", "--plot", "new.png"],
    ],
)
def test_an_output_is_not_named_as_another_format(run, arguments):
    assert "would hide" in run(*arguments, code=2).err
    assert not list(Path().glob("new.*"))


@pytest.mark.parametrize("name", ["card.SQL", "card.txt", "card"])
def test_an_ending_that_claims_no_other_format_will_do(run, name):
    save_card()
    run("export", "card.json", "--format", "sql", "--out", name)
    assert Path(name).read_text() == sp.load("card.json").to_sql()
