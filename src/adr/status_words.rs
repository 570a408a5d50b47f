//! The words by which records give their status.

use super::Status;

/// The words for one status, in lower case and divided by commas.
pub struct Words {
    pub status: Status,
    /// The status's own name in each language. The first is the one that tools accept and return.
    pub names: &'static str,
    /// Words that say something more exact, and so are never written in the place of the name.
    pub kinds: &'static str,
}

pub const WORDS: [Words; 5] = [
    Words {
        status: Status::Proposed,
        names: "proposed,proposto,proposta,propuesto,propuesta,proposé,proposée,vorgeschlagen,\
            voorgesteld,foreslått,foreslået,föreslagen,proponowany,zaproponowany,предложено,\
            предложен,提案,提案中,提议,已提议,提議,제안,제안됨",
        kinds: "proposal,draft,pending,review,in review,under review,discussion,in discussion,\
            under discussion,under consideration,awaiting,rfc,wip,work in progress,undecided,\
            not decided,not yet accepted,idea,entwurf,vorschlag,in diskussion,brouillon,proposition,\
            en attente,en discussion,en cours de discussion,\
            borrador,pendiente,en revisión,rascunho,pendente,em revisão,\
            em discussão,bozza,concept,utkast,forslag,szkic,черновик,предложение,на рассмотрении,\
            下書き,ドラフト,草案,草稿,検討中,レビュー中,承認待ち,採用予定,待定,待审,讨论中,拟议,초안,검토,\
            논의,승인 대기",
    },
    Words {
        status: Status::Accepted,
        names: "accepted,approved,adopted,decided,aceito,aceita,aceite,aprovado,aprovada,aceptado,\
            aceptada,aprobado,aprobada,accepté,acceptée,approuvé,approuvée,adopté,adoptée,validé,\
            validée,akzeptiert,angenommen,beschlossen,entschieden,genehmigt,accettato,accettata,\
            approvato,approvata,geaccepteerd,aanvaard,aangenomen,goedgekeurd,akseptert,godkjent,\
            vedtatt,besluttet,accepteret,godkendt,accepterad,godkänd,beslutad,hyväksytty,\
            zaakceptowany,zaakceptowana,zaakceptowane,przyjęty,przyjęta,přijato,elfogadva,kabul edildi,\
            принято,принят,принята,утверждено,утверждён,прийнято,採用,採択,承認,承認済み,受理,已接受,\
            接受,已采纳,采纳,已採納,已批准,已通过,已采用,승인,승인됨,채택,채택됨,수락,수락됨",
        kinds: "implemented,partially implemented,agreed,ratified,active,current,final,done,\
            completed,in effect,in force,umgesetzt,aktiv,gültig,en vigueur,actif,vigente,\
            implementado,implementada,ativo,activo,реализовано,действует,有効,決定済,実装済,现行,\
            已生效,已实施,已实现,已决定,확정",
    },
    Words {
        status: Status::Rejected,
        names: "rejected,declined,rejeitado,rejeitada,recusado,rechazado,rechazada,rejeté,rejetée,\
            refusé,refusée,abgelehnt,verworfen,rifiutato,rifiutata,respinto,afgewezen,verworpen,\
            avvist,forkastet,afvist,avvisad,hylätty,odrzucony,odrzucona,zamítnuto,elutasítva,reddedildi,\
            отклонено,отклонён,отклонен,відхилено,却下,不採用,否決,棄却,已拒绝,拒绝,已否决,已拒絕,거부,\
            거부됨,기각,반려",
        kinds: "not accepted,not approved,not adopted,denied,refused,dismissed,disapproved,\
            won't do,wont do,will not do,won't fix,wontfix,won't implement,not pursued,\
            nicht akzeptiert,nicht angenommen,не принято,見送り,採用見送り,採用しない,採用せず,未采纳,不采纳",
    },
    Words {
        status: Status::Deprecated,
        names: "deprecated,obsolete,obsoleto,obsoleta,deprecado,deprecada,depreciado,depreciada,\
            descontinuado,obsolète,déprécié,dépréciée,veraltet,überholt,obsolet,deprecato,deprecata,\
            verouderd,utdatert,forældet,föråldrad,vanhentunut,przestarzały,zastaralé,elavult,\
            устарело,устарел,устаревший,застаріло,廃止,非推奨,已弃用,弃用,已废弃,废弃,已棄用,폐기,폐기됨,\
            사용 중단",
        kinds: "depreciated,obsoleted,outdated,out of date,retired,withdrawn,reverted,reversed,\
            rolled back,revoked,rescinded,retracted,repealed,overruled,overturned,abandoned,\
            cancelled,canceled,aborted,dropped,discarded,discontinued,removed,deleted,archived,\
            expired,inactive,invalid,invalidated,void,defunct,sunset,decommissioned,historical,\
            no longer,not applicable,zurückgezogen,zurückgenommen,widerrufen,aufgehoben,ungültig,\
            abandonné,abandonnée,annulé,annulée,retiré,retirée,révoqué,révoquée,caduc,caduque,\
            abandonado,abandonada,cancelado,cancelada,retirado,retirada,revocado,revocada,revogado,\
            revogada,revertido,revertida,descartado,descartada,derogado,derogada,annullato,ritirato,\
            ingetrokken,vervallen,utgått,trukket,wycofany,отменено,отменён,отменен,отозвано,\
            撤回,取り下げ,取り消し,取消,破棄,廃案,無効,已撤回,已撤销,已取消,已废止,已作废,已失效,已过时,\
            철회,취소,폐지",
    },
    Words {
        status: Status::Superseded,
        names: "superseded,superceded,superseeded,replaced,substituído,substituída,substituido,\
            reemplazado,reemplazada,sustituido,sustituida,superado,superada,remplacé,remplacée,\
            ersetzt,abgelöst,sostituito,sostituita,superato,vervangen,erstattet,ersatt,korvattu,\
            zastąpiony,zastąpiona,nahrazeno,заменено,заменён,заменен,замінено,置換,置き換え,已取代,\
            已替代,被取代,已被取代,被替代,已被替代,대체,대체됨",
        kinds: "superseed by,supersede by,obsoleted by,overridden by,succeeded by",
    },
];
