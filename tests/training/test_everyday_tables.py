"""With the defaults, everyday tables lose their duplicates and keep their distinct rows."""

from random import Random

import pandas as pd
import pytest

import evodedup

from . import everyday_tables as tables

CONTACT = "Given,Family,Mail,Mobile,Address 1,Town,Post Code,Added On,Account Rep,Channel"
CONTACT_EXPORT = "Contact,E-mail,Tel,Street Address,City,ZIP,Date Created,Assigned To,Origin"
PUPIL = "Forename,Surname,Gender,DOB,Home Address,Post Code"

# The generator, its numbers of distinct things and of duplicates, and the header of each table.
UNLABELLED = [
    (tables.company_suffixes, 90, 45, ["Firma", "Lieferant"]),
    (tables.contacts, 100, 25, [CONTACT]),
    (tables.contacts_entered_twice, 39, 1, [CONTACT]),
    (tables.contacts_two_exports, 80, 40, [CONTACT, CONTACT_EXPORT]),
    (tables.country_names, 60, 35, ["Pays", "Nation"]),
    (tables.doi_as_url, 70, 25, ["TI,AU,SO,PY,PG,DI"]),
    (tables.episodes, 100, 0, ["Serie,Staffel,Folge,Erstausstrahlung"]),
    (tables.flat_numbers, 90, 45, ["Property,PostalCode", "Premises,PC"]),
    (tables.invoices, 96, 0, ["Factura,Fecha,Proveedor,Cuenta,Importe"]),
    (tables.misspelt_categories, 5, 95, ["Medication"]),
    (tables.people_who_moved, 28, 14, ["Nom,Prénom,Rue,Ville,Code postal,Téléphone,Date de naissance"] * 2),
    (tables.phone_country_code, 70, 30, ["GivenName,FamilyName,Mobile,Mail"]),
    (tables.product_sizes, 90, 50, ["Item,Cost", "Description,RRP"]),
    (tables.recurring_payments, 120, 12, ["Buchungstag,Empfänger,Betrag"]),
    (tables.sensors, 45, 0, ["probe,ts,deg_c"]),
    (tables.suppliers, 20, 22, ["Vendor"]),
    (tables.survey_columns, 80, 20, ["fname,lname,dob,eml,tel,addr,city," + ",".join(f"v{n}" for n in range(10))]),
    (tables.swapped_names, 80, 20, ["Vorname,Nachname,E-Mail,Ort,Arbeitgeber"]),
    (tables.twins, 100, 20, [PUPIL]),
    (tables.variants, 96, 0, ["Référence,Marque,Article,Prix,Couleur,Taille"]),
]

# The generator of the new rows, that of the labelled sample, and the header of each table.
LABELLED = [
    (tables.card_taps, tables.card_taps, ["Pass,TappedAt,Fare"]),
    (tables.house_numbers, tables.house_numbers, ["Site", "Location"]),
    (tables.redacted, tables.customers, ["Given,Family,Born,Mail,Mobile,Address 1,Town,Post Code"]),
    (tables.refunds, tables.refunds, ["Konto,Datum,Betrag"]),
    (tables.twins, tables.twins, [PUPIL]),
]


def as_frames(case, headers):
    """The tables of a case under the given headers, each with the columns `id` and `entity`."""
    frames = []
    for rows, header, prefix in zip(filter(None, case), headers, "LR", strict=False):
        frame = pd.DataFrame([list(row.values()) for _, row in rows], columns=header.split(","))
        frame.insert(0, "id", [f"{prefix}{number}" for number in range(1, len(rows) + 1)])
        frames.append(frame.assign(entity=[entity for entity, _ in rows]))
    return frames


def without_entity(frames):
    return [frame.drop(columns="entity") for frame in frames]


@pytest.fixture
def check(together):
    def against(frames, clusters):
        rows = pd.concat(frames)[["id", "entity"]].merge(clusters, on="id", validate="one_to_one")
        assert len(rows) == sum(map(len, frames))

        # Keeping one row of each cluster loses every entity in it but one.
        entities = rows.groupby("cluster_id")["entity"].nunique()
        merged = rows[rows["cluster_id"].map(entities) > 1].sort_values("cluster_id")
        assert (entities - 1).sum() <= len(rows) / 100, f"distinct rows were merged:\n{merged.to_string()}"

        found, true = together(rows["id"], rows["cluster_id"]), together(rows["id"], rows["entity"])
        if true:
            f1 = 2 * len(found & true) / (len(found) + len(true))
            at_fault = rows[rows["id"].isin({name for pair in found ^ true for name in pair})].sort_values("entity")
            assert f1 >= 0.9, f"these rows are in wrong or missed pairs:\n{at_fault.to_string()}"

    return against


@pytest.mark.parametrize(("kind", "size", "copies", "headers"), UNLABELLED, ids=[row[0].__name__ for row in UNLABELLED])
def test_without_labels(kind, size, copies, headers, check):
    frames = as_frames(kind(Random(0), size, copies), headers)
    check(frames, evodedup.dedupe(*without_entity(frames)))


@pytest.mark.parametrize(("kind", "sample", "headers"), LABELLED, ids=[row[0].__name__ for row in LABELLED])
def test_trained_on_a_sample(kind, sample, headers, check):
    model = evodedup.train(*as_frames(sample(Random(1), 140, 60), headers), entity="entity")
    frames = as_frames(kind(Random(0), 120, 40), headers)
    check(frames, model.apply(*without_entity(frames)))
